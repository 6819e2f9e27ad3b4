-- | E101_missing_file.hb:5:1: error E101: there is no Helpers.hb beside this file
-- |   open Helpers
-- |   ^^^^^^^^^^^^

open Helpers

-- | E101_prelude_prefix.hb:6:1: error E101: there is no Temporal.hb beside this file
-- |   open Temporal
-- |   ^^^^^^^^^^^^^
-- |   hint: did you mean `Prelude.Temporal`?

open Temporal

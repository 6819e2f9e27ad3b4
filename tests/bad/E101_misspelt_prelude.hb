-- | E101_misspelt_prelude.hb:6:1: error E101: `Prelude.Temporel` is not a shipped module
-- |   open Prelude.Temporel
-- |   ^^^^^^^^^^^^^^^^^^^^^
-- |   hint: did you mean `Prelude.Temporal`?

open Prelude.Temporel

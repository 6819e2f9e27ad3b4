-- | E103_missing_open.hb:6:14: error E103: unknown name `rowMost`
-- |   fn best(q) ↦ rowMost(q)
-- |                ^^^^^^^
-- |   hint: add `open Prelude.LinearAlgebra`

fn best(q) ↦ rowMost(q)

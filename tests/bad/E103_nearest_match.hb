-- | E103_nearest_match.hb:8:14: error E103: unknown name `rowmost`
-- |   fn best(q) ↦ rowmost(q)
-- |                ^^^^^^^
-- |   hint: did you mean `rowMost`?

open Prelude.Temporal

fn best(q) ↦ rowmost(q)

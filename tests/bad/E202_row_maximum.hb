-- | E202_row_maximum.hb:8:19: error E202: for `−`, the shapes [rows(q), cols(q)] and [rows(q)] do not line up
-- |   fn advantage(q) ↦ q − rowMost(q)
-- |                     ^^^^^^^^^^^^^^
-- |   hint: say which axes line up: index the smaller one with `[:, new]`

open Prelude.Temporal

fn advantage(q) ↦ q − rowMost(q)

-- | E001_let_without_in.hb:7:3: error E001: unexpected `y`; expected `in`
-- |     y · y
-- |     ^

fn f(x) ↦
  let y ≔ x + 1
  y · y

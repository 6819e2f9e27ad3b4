-- | E001_let_without_in.hb:8:3: error E001: unexpected `y`; expected `in`
-- |     y · y
-- |     ^
-- |   hint: inside a formula, a `let` is followed by `in`

fn f(x) ↦
  let y ≔ x + 1
  y · y

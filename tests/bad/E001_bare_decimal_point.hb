-- | E001_bare_decimal_point.hb:6:14: error E001: unexpected `.`; expected a value
-- |   fn half(x) ↦ .5 · x
-- |                ^
-- |   hint: a number starts with a digit: write `0.5`

fn half(x) ↦ .5 · x

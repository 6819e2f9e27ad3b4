-- | E001_bare_decimal_point.hb:5:14: error E001: unexpected `.`; expected a value
-- |   fn half(x) ↦ .5 · x
-- |                ^

fn half(x) ↦ .5 · x

-- | E001_missing_product_sign.hb:6:17: error E001: unexpected `x`; expected an operator or a declaration (`open`, `def`, `fn`, `model` or `example`)
-- |   fn twice(x) ↦ 2 x
-- |                   ^
-- |   hint: a product needs its sign, `·` or `*`

fn twice(x) ↦ 2 x

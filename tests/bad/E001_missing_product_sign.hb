-- | E001_missing_product_sign.hb:5:17: error E001: unexpected `x`; expected a declaration (`open`, `def`, `fn`, `model` or `example`)
-- |   fn twice(x) ↦ 2 x
-- |                   ^

fn twice(x) ↦ 2 x

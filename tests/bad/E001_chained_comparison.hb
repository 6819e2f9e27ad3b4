-- | E001_chained_comparison.hb:5:22: error E001: unexpected `<`; expected a declaration (`open`, `def`, `fn`, `model` or `example`)
-- |   fn inside(x) ↦ 0 < x < 1
-- |                        ^

fn inside(x) ↦ 0 < x < 1

-- | E001_chained_comparison.hb:6:22: error E001: unexpected `<`; expected an operator or a declaration (`open`, `def`, `fn`, `model` or `example`)
-- |   fn inside(x) ↦ 0 < x < 1
-- |                        ^
-- |   hint: comparisons do not chain: write `(a < b) · (b < c)`

fn inside(x) ↦ 0 < x < 1

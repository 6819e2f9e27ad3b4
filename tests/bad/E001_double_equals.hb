-- | E001_double_equals.hb:6:19: error E001: unexpected `=`; expected a value
-- |   fn isZero(x) ↦ x == 0
-- |                     ^
-- |   hint: a comparison is written with one `=`

fn isZero(x) ↦ x == 0

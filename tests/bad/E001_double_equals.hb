-- | E001_double_equals.hb:5:19: error E001: unexpected `=`; expected a value
-- |   fn isZero(x) ↦ x == 0
-- |                     ^

fn isZero(x) ↦ x == 0

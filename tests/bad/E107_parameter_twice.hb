-- | E107_parameter_twice.hb:5:9: error E107: `x` is already defined, on line 5
-- |   fn f(x, x) ↦ x
-- |           ^

fn f(x, x) ↦ x

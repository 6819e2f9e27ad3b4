-- | E106_default_from_parameter.hb:5:13: error E106: the default of `y` must be a constant, such as `0.1`, `1/3` or `[1, 2]`
-- |   fn f(x, y ≔ x) ↦ x + y
-- |               ^

fn f(x, y ≔ x) ↦ x + y

-- | E001_python_power.hb:5:17: error E001: unexpected `*`; expected a value
-- |   fn cube(x) ↦ x ** 3
-- |                   ^

fn cube(x) ↦ x ** 3

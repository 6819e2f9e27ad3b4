-- | E001_python_power.hb:6:17: error E001: unexpected `*`; expected a value
-- |   fn cube(x) ↦ x ** 3
-- |                   ^
-- |   hint: a power is written `x^2`

fn cube(x) ↦ x ** 3

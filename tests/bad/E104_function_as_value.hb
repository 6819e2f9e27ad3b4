-- | E104_function_as_value.hb:5:15: error E104: `exp` is a function, and needs its arguments
-- |   fn f(x) ↦ x + exp
-- |                 ^^^

fn f(x) ↦ x + exp

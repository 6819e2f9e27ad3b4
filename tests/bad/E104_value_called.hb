-- | E104_value_called.hb:6:17: error E104: `rate` is a value, not a function
-- |   fn f(rate, x) ↦ rate(1 − x)
-- |                   ^^^^
-- |   hint: index it with `rate[…]`, or multiply with `rate · (…)`

fn f(rate, x) ↦ rate(1 − x)

-- | E105_recursion.hb:6:39: error E105: `factorial` is defined through itself: factorial → factorial
-- |   fn factorial(n) ↦ where(n = 0, 1, n · factorial(n − 1))
-- |                                         ^^^^^^^^^^^^^^^^
-- |   hint: use `fold` to repeat a step

fn factorial(n) ↦ where(n = 0, 1, n · factorial(n − 1))

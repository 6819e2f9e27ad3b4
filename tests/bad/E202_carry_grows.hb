-- | E202_carry_grows.hb:5:23: error E202: the carry of `fold` starts as [1], but the step gives [2]
-- |   fn f(xs: Tensor[T]) ↦ fold((seen, x) ↦ concat(seen, x), [0], xs)
-- |                         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^

fn f(xs: Tensor[T]) ↦ fold((seen, x) ↦ concat(seen, x), [0], xs)

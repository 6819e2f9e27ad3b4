-- | E103_independent_errors.hb:11:15: error E103: unknown name `y`
-- |   fn f(x) ↦ x + y
-- |                 ^
-- | E103_independent_errors.hb:12:11: error E104: `exp` takes 1 argument, but got 2
-- |   fn g(x) ↦ exp(x, 2)
-- |             ^^^^^^^^^
-- | E103_independent_errors.hb:13:36: error E202: for `+`, the shapes [2] and [3] do not line up
-- |   fn h(x: Tensor[2], y: Tensor[3]) ↦ x + y
-- |                                      ^^^^^

fn f(x) ↦ x + y
fn g(x) ↦ exp(x, 2)
fn h(x: Tensor[2], y: Tensor[3]) ↦ x + y

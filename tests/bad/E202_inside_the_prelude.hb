-- | E202_inside_the_prelude.hb:9:3: error E202: inside `nudged`, for `·`, the shapes [N] and [S, A] do not line up
-- |     nudged(q, hs, ha, aim, aim)
-- |     ^^^^^^^^^^^^^^^^^^^^^^^^^^^
-- |   hint: a parameter of `nudged` that has no type takes a scalar, or the full shape

open Prelude.Temporal

fn f(q: Tensor[S, A], hs: Tensor[N, S], ha: Tensor[N, A], aim: Tensor[N]) ↦
  nudged(q, hs, ha, aim, aim)

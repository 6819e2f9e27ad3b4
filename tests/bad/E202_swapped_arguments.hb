-- | E202_swapped_arguments.hb:7:61: error E202: `valuesAt` takes `hs: Tensor[N, S]`, but got [N, A]: its S must be S, as in the other arguments
-- |   fn f(q: Tensor[S, A], hs: Tensor[N, S], ha: Tensor[N, A]) ↦ valuesAt(q, ha, hs)
-- |                                                               ^^^^^^^^^^^^^^^^^^^

open Prelude.Temporal

fn f(q: Tensor[S, A], hs: Tensor[N, S], ha: Tensor[N, A]) ↦ valuesAt(q, ha, hs)

-- | E202_batch_for_a_trace.hb:8:25: error E202: `accumulated` takes `hs: Tensor[1, S]`, but got [2, 2]
-- |   fn f(z: Tensor[2, 2]) ↦ accumulated(z, marked([0, 1], [0, 1]), marked([0, 1], [1, 1]), 1, 0.9)
-- |                           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
-- |   hint: each step builds on the one before, so give it transitions one at a time

open Prelude.Temporal

fn f(z: Tensor[2, 2]) ↦ accumulated(z, marked([0, 1], [0, 1]), marked([0, 1], [1, 1]), 1, 0.9)

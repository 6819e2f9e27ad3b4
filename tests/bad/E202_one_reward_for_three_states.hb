-- | E202_one_reward_for_three_states.hb:7:22: error E202: for `+`, the shapes [3] and [1] do not line up
-- |   fn f(v: Tensor[S]) ↦ v[[0, 1, 2]] + [1]
-- |                        ^^^^^^^^^^^^^^^^^^

open Prelude.Temporal

fn f(v: Tensor[S]) ↦ v[[0, 1, 2]] + [1]

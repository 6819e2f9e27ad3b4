-- | E203_vector_for_matrix.hb:7:22: error E203: `rowMost` takes `m: Tensor[M, N]`, but got [S]
-- |   fn f(v: Tensor[S]) ↦ rowMost(v)
-- |                        ^^^^^^^^^^

open Prelude.Temporal

fn f(v: Tensor[S]) ↦ rowMost(v)

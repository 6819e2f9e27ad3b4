-- | E203_vector_for_matrix.hb:8:22: error E203: `rowMost` takes `m: Tensor[M, N]`, but got [S]
-- |   fn f(v: Tensor[S]) ↦ rowMost(v)
-- |                        ^^^^^^^^^^
-- |   hint: `x[new, :]` makes a matrix of one row, and `[0]` takes it back

open Prelude.Temporal

fn f(v: Tensor[S]) ↦ rowMost(v)

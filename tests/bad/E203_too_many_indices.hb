-- | E203_too_many_indices.hb:5:22: error E203: this indexing needs 2 axes, but got [S]
-- |   fn f(v: Tensor[S]) ↦ v[0, 1]
-- |                        ^^^^^^^

fn f(v: Tensor[S]) ↦ v[0, 1]

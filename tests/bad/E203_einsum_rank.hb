-- | E203_einsum_rank.hb:5:22: error E203: "ij->i" does not fit [N]: the operand "ij" has the wrong number of axes
-- |   fn f(x: Tensor[N]) ↦ einsum("ij->i", x)
-- |                        ^^^^^^^^^^^^^^^^^^

fn f(x: Tensor[N]) ↦ einsum("ij->i", x)

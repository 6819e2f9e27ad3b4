-- | E201_unknown_output.hb:5:18: error E201: the pattern "ij->k" has `k` in its output although no operand has it
-- |   fn f(x) ↦ einsum("ij->k", x)
-- |                    ^^^^^^^

fn f(x) ↦ einsum("ij->k", x)

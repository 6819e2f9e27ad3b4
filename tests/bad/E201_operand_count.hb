-- | E201_operand_count.hb:5:18: error E201: the pattern "ij,j->i" names 2 operands, but 1 came
-- |   fn f(x) ↦ einsum("ij,j->i", x)
-- |                    ^^^^^^^^^

fn f(x) ↦ einsum("ij,j->i", x)

-- | E201_no_arrow.hb:5:21: error E201: the pattern "ij,j" has no `->`: it names its output too, as in "ij,j->i"
-- |   fn f(x, y) ↦ einsum("ij,j", x, y)
-- |                       ^^^^^^

fn f(x, y) ↦ einsum("ij,j", x, y)

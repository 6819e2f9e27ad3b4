-- | E111_unknown_type.hb:6:9: error E111: unknown type `Float`
-- |   fn f(x: Float) ↦ x
-- |           ^^^^^
-- |   hint: the types are `Real` and `Tensor[…]`

fn f(x: Float) ↦ x

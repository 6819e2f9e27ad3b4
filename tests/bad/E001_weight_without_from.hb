-- | E001_weight_without_from.hb:8:1: error E001: unexpected `}`; expected `from`
-- |   }
-- |   ^
-- |   hint: a weight needs a first value, such as `from 0`

model M(states) : Learner {
  weight v : Tensor[states]
}

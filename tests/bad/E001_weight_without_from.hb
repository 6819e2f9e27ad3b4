-- | E001_weight_without_from.hb:7:1: error E001: unexpected `}`; expected `from`
-- |   }
-- |   ^

model M(states) : Learner {
  weight v : Tensor[states]
}

-- | E001_unclosed_model.hb:6:35: error E001: the file ends here; expected `def` or `weight` or `}`
-- |     weight v : Tensor[states] from 0
-- |                                     ^

model M(states) : Learner {
  weight v : Tensor[states] from 0

-- | E001_unclosed_model.hb:7:35: error E001: the file ends here; expected `def` or `weight` or `}`
-- |     weight v : Tensor[states] from 0
-- |                                     ^
-- |   hint: the `{` on line 6 is still open

model M(states) : Learner {
  weight v : Tensor[states] from 0

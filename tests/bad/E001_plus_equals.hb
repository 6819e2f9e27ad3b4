-- | E001_plus_equals.hb:7:21: error E001: unexpected `+`; expected `≔`
-- |     def train(rw) { v += rw }
-- |                       ^

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def train(rw) { v += rw }
}

-- | E001_plus_equals.hb:8:21: error E001: unexpected `+`; expected `≔`
-- |     def train(rw) { v += rw }
-- |                       ^
-- |   hint: write the whole formula: `v ≔ v + …`

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def train(rw) { v += rw }
}

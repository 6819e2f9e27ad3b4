-- | E001_indexed_assignment.hb:7:23: error E001: unexpected `[`; expected `≔`
-- |     def train(s, rw) { v[s] ≔ rw }
-- |                         ^

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def train(s, rw) { v[s] ≔ rw }
}

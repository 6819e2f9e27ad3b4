-- | E001_indexed_assignment.hb:8:23: error E001: unexpected `[`; expected `≔`
-- |     def train(s, rw) { v[s] ≔ rw }
-- |                         ^
-- |   hint: an update assigns a whole weight: write `v ≔ put(v, s, …)`

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def train(s, rw) { v[s] ≔ rw }
}

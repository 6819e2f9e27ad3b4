-- | W001_unused_parameter.hb:7:23: warning W001: `train` never uses its parameter `rate`
-- |     def train(rw: Real, rate ≔ 0.1) { v ≔ v + 0.1 · rw }
-- |                         ^^^^^^^^^^

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def train(rw: Real, rate ≔ 0.1) { v ≔ v + 0.1 · rw }
}

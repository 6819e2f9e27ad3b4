-- | E202_weight_shape.hb:7:37: error E202: the weight `v` is [states], but this value is [states, 2]
-- |     def train(x: Tensor[states, 2]) { v ≔ x }
-- |                                       ^^^^^

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def train(x: Tensor[states, 2]) { v ≔ x }
}

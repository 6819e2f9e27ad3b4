-- | E117_not_a_weight.hb:9:5: error E117: `step` is not a weight of this model
-- |       step ≔ d / 2
-- |       ^^^^
-- |   hint: name a value with `let step ≔ …`

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def train(d: Real) {
    step ≔ d / 2
    v ≔ v + d
  }
}

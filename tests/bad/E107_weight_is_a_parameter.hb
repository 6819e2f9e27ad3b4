-- | E107_weight_is_a_parameter.hb:8:18: error E107: `v` is both a weight and a parameter or `let` here
-- |     def train(v) { v ≔ v }
-- |                    ^
-- |   hint: rename one of them

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def train(v) { v ≔ v }
}

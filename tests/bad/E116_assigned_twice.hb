-- | E116_assigned_twice.hb:10:5: error E116: `v` is assigned twice
-- |       v ≔ v′ / 2
-- |       ^
-- |   hint: an update is simultaneous: keep the first value in a `let`

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def train(d: Real) {
    v ≔ v + d
    v ≔ v′ / 2
  }
}

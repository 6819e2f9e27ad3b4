-- | E109_rng.hb:6:17: error E109: the generated class already has `rng`
-- |   model M(states, rng) : Learner {
-- |                   ^^^
-- |   hint: rename it

model M(states, rng) : Learner {
  weight v : Tensor[states] from 0
  def clear { v ≔ rng }
}

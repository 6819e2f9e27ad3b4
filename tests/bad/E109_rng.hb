-- | E109_rng.hb:6:17: error E109: `rng` clashes with `rng` in the generated class
-- |   model M(states, rng) : Learner {
-- |                   ^^^
-- |   hint: rename it

model M(states, rng) : Learner {
  weight v : Tensor[states] from 0
  def clear { v ≔ rng }
}

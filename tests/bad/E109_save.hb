-- | E109_save.hb:8:7: error E109: `save` clashes with `save` in the generated class
-- |     def save { v ≔ 0 }
-- |         ^^^^
-- |   hint: rename it

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def save { v ≔ 0 }
}

-- | E109_save.hb:8:7: error E109: the generated class already has `save`
-- |     def save { v ≔ 0 }
-- |         ^^^^
-- |   hint: rename it

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def save { v ≔ 0 }
}

-- | E104_update_as_value.hb:8:15: error E104: `clear` is an update, so it has no value
-- |     def worth ≔ clear
-- |                 ^^^^^

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def clear { v ≔ 0 }
  def worth ≔ clear
}

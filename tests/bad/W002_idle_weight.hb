-- | W002_idle_weight.hb:6:10: warning W002: no update assigns the weight `v`
-- |     weight v : Tensor[states] from 0
-- |            ^

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def worth ≔ v
}

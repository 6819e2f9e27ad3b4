-- | E115_prime_before_assignment.hb:7:28: error E115: `v′` is the value that an earlier line gave `v`; none did
-- |     def train(d: Real) { v ≔ v′ + d }
-- |                              ^^

model M(states) : Learner {
  weight v : Tensor[states] from 0
  def train(d: Real) { v ≔ v′ + d }
}

-- | E115_read_below_assignment.hb:11:17: error E115: `z` is read below the line that assigns it
-- |       v ≔ v + d · z
-- |                   ^
-- |   hint: write `z′` for the new value, or keep the old one in a `let` above the assignment

model M(states) : Learner {
  weight v : Tensor[states] from 0
  weight z : Tensor[states] from 0
  def train(d: Real) {
    z ≔ 0.9 · z
    v ≔ v + d · z
  }
}

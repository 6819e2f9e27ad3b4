-- | E202_row_put_in_a_cell.hb:7:33: error E202: `put` has a scalar to fill, but the value is [actions]
-- |     def train(s, a, rw, s2) { q ≔ put(q, s, a, rw + q[s2]) }
-- |                                   ^^^^^^^^^^^^^^^^^^^^^^^^

model Forgetful(states, actions) : Learner {
  weight q : Tensor[states, actions] from 0
  def train(s, a, rw, s2) { q ≔ put(q, s, a, rw + q[s2]) }
}

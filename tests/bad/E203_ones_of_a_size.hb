-- | E203_ones_of_a_size.hb:7:13: error E203: `ones` copies a shape, but got a scalar
-- |     def act ≔ ones(actions) / actions
-- |               ^^^^^^^^^^^^^
-- |   hint: write `ones(range(n))` for a vector

model Uniform(actions) : Learner {
  def act ≔ ones(actions) / actions
}

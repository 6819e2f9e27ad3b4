-- | E112_named_step.hb:6:21: error E112: the first argument of `fold` is written in place, as `(carry, x) ↦ …`
-- |   fn total(xs) ↦ fold(add, 0, xs)
-- |                       ^^^

def add(a, b) ≔ a + b
fn total(xs) ↦ fold(add, 0, xs)

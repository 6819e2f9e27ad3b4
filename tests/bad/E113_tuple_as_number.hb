-- | E113_tuple_as_number.hb:6:11: error E113: a tuple stands where a number or tensor belongs
-- |   fn f(x) ↦ (x, x) + 1
-- |             ^^^^^^
-- |   hint: take it apart with `let (x, y) ≔ …`

fn f(x) ↦ (x, x) + 1

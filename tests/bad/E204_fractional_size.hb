-- | E204_fractional_size.hb:5:8: error E204: the size given to `range` must be a whole number, 0 or more
-- |   fn f ↦ range(2.5)
-- |          ^^^^^^^^^^

fn f ↦ range(2.5)

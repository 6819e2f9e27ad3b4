-- | E204_negative_index.hb:6:14: error E204: an index cannot be negative
-- |   fn last(x) ↦ x[−1]
-- |                ^^^^^
-- |   hint: nothing wraps around: the last is `rows(x) − 1`

fn last(x) ↦ x[−1]

-- | E204_slice_past_the_end.hb:5:22: error E204: the slice 1:5 does not fit an axis of size 3
-- |   fn f(x: Tensor[3]) ↦ x[1:5]
-- |                        ^^^^^^

fn f(x: Tensor[3]) ↦ x[1:5]

-- | E003_rank.hb:5:17: error E003: this has 9 axes, over the limit of 8
-- |   fn f(x: Real) ↦ [[[[[[[[[x]]]]]]]]]
-- |                   ^^^^^^^^^^^^^^^^^^^

fn f(x: Real) ↦ [[[[[[[[[x]]]]]]]]]

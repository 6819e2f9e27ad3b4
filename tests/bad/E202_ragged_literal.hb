-- | E202_ragged_literal.hb:5:13: error E202: in this literal, items of the shapes [2] and [1] do not line up
-- |   def table ≔ [[1, 2], [3]]
-- |               ^^^^^^^^^^^^^

def table ≔ [[1, 2], [3]]

-- | E102_cycle.hb:5:1: error E102: these files open one another: E102_cycle_back → E102_cycle → E102_cycle_back
-- |   open E102_cycle_back
-- |   ^^^^^^^^^^^^^^^^^^^^

open E102_cycle

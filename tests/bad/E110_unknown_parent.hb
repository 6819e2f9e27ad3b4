-- | E110_unknown_parent.hb:6:19: error E110: `Lerner` is not `Learner`, `Environment` or another model
-- |   model M(states) : Lerner {}
-- |                     ^^^^^^
-- |   hint: did you mean `Learner`?

model M(states) : Lerner {}

-- | E110_parent_not_opened.hb:6:31: error E110: `QTable` is not `Learner`, `Environment` or another model
-- |   model Mine(states, actions) : QTable {}
-- |                                 ^^^^^^
-- |   hint: add `open Models.QTable`

model Mine(states, actions) : QTable {}

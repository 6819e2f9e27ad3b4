-- | E110_parent_parameter.hb:8:7: error E110: `QTable` needs the parameter `actions`, which `Mine` does not take
-- |   model Mine(states) : QTable {}
-- |         ^^^^
-- |   hint: parameters bind by name

open Models.QTable

model Mine(states) : QTable {}

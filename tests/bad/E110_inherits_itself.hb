-- | E110_inherits_itself.hb:8:11: error E110: `A` inherits from itself, through `B`
-- |   model A : B {}
-- |             ^
-- | E110_inherits_itself.hb:9:11: error E110: `B` inherits from itself, through `A`
-- |   model B : A {}
-- |             ^

model A : B {}
model B : A {}

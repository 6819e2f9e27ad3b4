-- | E001_model_without_role.hb:6:17: error E001: unexpected `{`; expected `:`
-- |   model M(states) {
-- |                   ^
-- |   hint: say what it is: `: Learner` or `: Environment`

model M(states) {
  weight v : Tensor[states] from 0
}

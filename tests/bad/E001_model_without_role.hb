-- | E001_model_without_role.hb:5:17: error E001: unexpected `{`; expected `:`
-- |   model M(states) {
-- |                   ^

model M(states) {
  weight v : Tensor[states] from 0
}

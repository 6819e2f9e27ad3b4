-- | E001_empty_parameter_list.hb:6:9: error E001: unexpected `)`; expected a name
-- |   def one() ↦ 1
-- |           ^
-- |   hint: with no parameters, leave the parentheses out

def one() ↦ 1

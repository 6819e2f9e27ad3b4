-- | E001_empty_parameter_list.hb:5:9: error E001: unexpected `)`; expected a name
-- |   def one() ↦ 1
-- |           ^

def one() ↦ 1

-- | E001_equals_for_define.hb:6:13: error E001: unexpected `=`; expected `≔`
-- |   def half(x) = x / 2
-- |               ^
-- |   hint: `=` compares; define with `≔` or `:=`

def half(x) = x / 2

-- | E107_defined_twice.hb:6:5: error E107: `f` is already defined, on line 5
-- |   def f(x) ≔ 2 · x
-- |       ^

def f(x) ≔ x
def f(x) ≔ 2 · x

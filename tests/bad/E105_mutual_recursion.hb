-- | E105_mutual_recursion.hb:7:14: error E105: `even` is defined through itself: even → odd → even
-- |   def odd(n) ≔ even(n − 1)
-- |                ^^^^^^^^^^^
-- |   hint: use `fold` to repeat a step

def even(n) ≔ odd(n − 1)
def odd(n) ≔ even(n − 1)

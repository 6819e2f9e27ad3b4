-- | E113_tuple_parts.hb:5:15: error E113: this names 3 parts, but the tuple has 2
-- |   fn f(x) ↦ let (a, b, c) ≔ (x, x) in a + b + c
-- |                 ^^^^^^^^^

fn f(x) ↦ let (a, b, c) ≔ (x, x) in a + b + c

-- | E112_stray_string.hb:5:18: error E112: a string belongs only in `einsum`, `most`, `least` or `require`
-- |   fn f(x) ↦ max(x, "a")
-- |                    ^^^

fn f(x) ↦ max(x, "a")

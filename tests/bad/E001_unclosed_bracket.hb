-- | E001_unclosed_bracket.hb:8:1: error E001: unexpected `fn`; expected an operator or `)` or `,`
-- |   fn g(x) ↦ x
-- |   ^^
-- |   hint: the `(` on line 6 is still open

fn f(x) ↦ max(x, 0

fn g(x) ↦ x

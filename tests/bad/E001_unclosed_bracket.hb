-- | E001_unclosed_bracket.hb:7:1: error E001: unexpected `fn`; expected an operator or `)` or `,`
-- |   fn g(x) ↦ x
-- |   ^^

fn f(x) ↦ max(x, 0

fn g(x) ↦ x

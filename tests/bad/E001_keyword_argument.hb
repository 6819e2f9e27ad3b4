-- | E001_keyword_argument.hb:7:24: error E001: unexpected `≔`; expected an operator or `)` or `,`
-- |   fn f(x) ↦ scaled(x, by ≔ 3)
-- |                          ^
-- |   hint: arguments go by position, without names

def scaled(x, by ≔ 2) ≔ x · by
fn f(x) ↦ scaled(x, by ≔ 3)

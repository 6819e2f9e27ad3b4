-- | E001_fn_with_define.hb:6:12: error E001: unexpected `:=`; expected `↦`
-- |   fn half(x) := x / 2
-- |              ^^
-- |   hint: a `fn` is written `fn f(x) ↦ …`

fn half(x) := x / 2

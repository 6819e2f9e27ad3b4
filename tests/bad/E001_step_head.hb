-- | E001_step_head.hb:6:25: error E001: only names can stand before `↦`
-- |   fn f(xs) ↦ fold((total, 1) ↦ total, 0, xs)
-- |                           ^
-- |   hint: write `(carry, x) ↦ …`

fn f(xs) ↦ fold((total, 1) ↦ total, 0, xs)

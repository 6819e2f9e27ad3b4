-- | E104_step_parameters.hb:5:21: error E104: this `fold` needs a step of the form `(carry, x, y) ↦ …`
-- |   fn f(xs, ys) ↦ fold((total, x) ↦ total + x, 0, xs, ys)
-- |                       ^^^^^^^^^^

fn f(xs, ys) ↦ fold((total, x) ↦ total + x, 0, xs, ys)

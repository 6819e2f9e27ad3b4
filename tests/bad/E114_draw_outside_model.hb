-- | E114_draw_outside_model.hb:6:19: error E114: `normal` draws random numbers outside a model
-- |   fn noisy(x) ↦ x + normal()
-- |                     ^^^^^^^^
-- |   hint: a model owns the random stream: move this into one

fn noisy(x) ↦ x + normal()

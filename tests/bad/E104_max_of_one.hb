-- | E104_max_of_one.hb:6:14: error E104: `max` takes 2 arguments, but got 1
-- |   fn best(x) ↦ max(x)
-- |                ^^^^^^
-- |   hint: reduce a tensor with `most("sa->s", x)`

fn best(x) ↦ max(x)

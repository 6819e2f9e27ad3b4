-- | E203_max_of_a_table.hb:6:28: error E203: "a->" does not fit [S, A]: the operand "a" has the wrong number of axes
-- |   fn best(x: Tensor[S, A]) ↦ max(x)
-- |                              ^^^^^^
-- |   hint: reduce a table with `most("sa->s", x)`, or `least`

fn best(x: Tensor[S, A]) ↦ max(x)

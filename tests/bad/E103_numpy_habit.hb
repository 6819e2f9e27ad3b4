-- | E103_numpy_habit.hb:6:11: error E103: unknown name `log`
-- |   fn f(x) ↦ log(x)
-- |             ^^^
-- |   hint: did you mean `ln`?

fn f(x) ↦ log(x)

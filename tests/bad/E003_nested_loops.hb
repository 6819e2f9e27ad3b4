-- | E003_nested_loops.hb:12:3: error E003: loops are nested over the limit of 6
-- |     fold((c6, x6) ↦
-- |     ^^^^^^^^^^^^^^^

fn f(xs) ↦
  fold((c0, x0) ↦
  fold((c1, x1) ↦
  fold((c2, x2) ↦
  fold((c3, x3) ↦
  fold((c4, x4) ↦
  fold((c5, x5) ↦
  fold((c6, x6) ↦
  c6, 0, xs), 0, xs), 0, xs), 0, xs), 0, xs), 0, xs), 0, xs)

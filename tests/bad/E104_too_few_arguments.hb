-- | E104_too_few_arguments.hb:8:19: error E104: `qTarget` takes 5 arguments, but got 3
-- |   fn f(q, hs, rw) ↦ qTarget(q, hs, rw)
-- |                     ^^^^^^^^^^^^^^^^^^
-- |   hint: qTarget(q, hs2, rw, g, done)

open Prelude.Temporal

fn f(q, hs, rw) ↦ qTarget(q, hs, rw)

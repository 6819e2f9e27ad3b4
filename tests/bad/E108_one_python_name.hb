-- | E108_one_python_name.hb:7:4: error E108: `rowSum` and `row_sum` would both be `row_sum` in Python
-- |   fn row_sum(x) ↦ x
-- |      ^^^^^^^
-- |   hint: rename one of them

fn rowSum(x) ↦ x
fn row_sum(x) ↦ x

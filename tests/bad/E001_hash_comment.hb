-- | E001_hash_comment.hb:6:1: error E001: unexpected character '#'
-- |   # half of x
-- |   ^
-- |   hint: a comment starts with `--`

# half of x
fn half(x) ↦ x / 2

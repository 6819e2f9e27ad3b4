-- | E002_latin_1.hb:6:19: error E002: the file is not UTF-8 text
-- |   fn twice(x) |-> 2 
-- |                     ^
-- |   hint: save it with the encoding UTF-8

fn twice(x) |-> 2 · x

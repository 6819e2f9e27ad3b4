-- | E111_weight_of_open_rank.hb:6:21: error E111: a weight states each of its sizes, so it cannot have `...`
-- |     weight w : Tensor[...] from 0
-- |                       ^^^

model M : Learner {
  weight w : Tensor[...] from 0
  def clear { w ≔ 0 }
}

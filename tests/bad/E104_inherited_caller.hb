-- | E104_inherited_caller.hb:9:7: error E104: `act` takes 1 argument, but got 2
-- |     def act(s) ≔ exploring(q, 0.1)[s]
-- |         ^^^
-- |   hint: the inherited `pick` calls it so: match that, or replace both

open Models.QTable

model Mine : QTable {
  def act(s) ≔ exploring(q, 0.1)[s]
}

-- Maxmin Q-learning, written with one-hots and `einsum` on a weight of three axes.
--
--   hbc sweep Maxmin.hb --env MaxBias --episodes 300 --runs 500 n=1,2,4 gamma=1 --measure left
open Prelude.Temporal

-- Maxmin Q-learning: acts on and bootstraps from the least of `n` tables, which offsets the upward bias of a maximum
-- over noisy values. With one table it is Q-learning.
model Maxmin(states, actions, n ≔ 2, mask: Tensor[states, actions] ≔ 1) : Learner {
  -- The `n` estimates of each action's value.
  weight tables : Tensor[n, states, actions] from 0

  -- The least estimate of each action's value; −∞ where `mask` forbids the action.
  def q ≔ legal(least("nsa->sa", tables), mask)

  -- Moves one table, drawn at random for each call, towards the targets of one transition or a batch.
  def train(s, a, rw, s2, done, rate ≔ 0.1, gamma ≔ 0.99) {
    let hn ≔ range(n) = floor(n · uniform())
    let hs ≔ marked(range(states), s)
    let ha ≔ marked(range(actions), a)
    let aim ≔ qTarget(q, marked(range(states), s2), rw, gamma, done)
    let delta ≔ surprise(aim, einsum("n,is,ia,nsa->i", hn, hs, ha, tables))
    tables ≔ tables + rate · einsum("n,sa->nsa", hn, scattered(hs, ha, delta) / safe(visits(hs, ha)))
  }

  -- The ε-greedy probability of each action in state `s`.
  def act(s: Real, eps ≔ 0.1) ≔ exploring(q, eps)[s]

  -- The value of each state under its best action.
  def worth ≔ rowMost(q)

  -- The greedy policy.
  def plan ≔ greedyOf(q)
}

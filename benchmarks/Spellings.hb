-- Q-learning as users might type it, with no prelude definition but `marked` and no types.
open Prelude.Policies

def guarded(d) ≔ d + (d = 0)
def lookUp(q, h) ≔ einsum("is,sa->ia", h, q)
def cellsOf(q, hs, ha) ≔ einsum("is,ia,sa->i", hs, ha, q)
def moved(q, hs, ha, aim, rate) ≔
  q + rate · einsum("is,ia,i->sa", hs, ha, aim − cellsOf(q, hs, ha)) / guarded(einsum("is,ia->sa", hs, ha))
def target(q, hs2, rw, g, done) ≔ rw + g · (1 − done) · most("ia->i", lookUp(q, hs2))
def hot(x, n) ≔ x[:, new] = range(n)[new, :]

model Retyped(states, actions) : Learner {
  weight q : Tensor[states, actions] from 0

  def train(s, a, rw, s2, done, rate ≔ 0.1, gamma ≔ 0.99) {
    let aim ≔ target(q, marked(range(states), s2), rw, gamma, done)
    q ≔ moved(q, marked(range(states), s), marked(range(actions), a), aim, rate)
  }
}

model OwnOneHots(states, actions) : Learner {
  weight q : Tensor[states, actions] from 0

  def train(s, a, rw, s2, done, rate ≔ 0.1, gamma ≔ 0.99) {
    q ≔ moved(q, hot(s, states), hot(a, actions), target(q, hot(s2, states), rw, gamma, done), rate)
  }
}

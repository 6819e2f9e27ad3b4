-- Models whose weights show what the trainer passed them.
open Prelude.Policies

-- Notes each call's arguments. It prefers no action.
model Spy(states, actions, room ≔ 400, mask ≔ 1) : Learner {
  weight trained : Tensor[room, 10] from 0
  weight finished : Tensor[room, 4] from 0
  weight begun : Real from 0
  weight allowed : Tensor[states, actions] from mask

  def begin { begun ≔ begun + 1 }

  def train(s: Real, a: Real, rw: Real, s2: Real, a2: Real, done: Real, cut: Real, t: Real, episode: Real) {
    trained ≔ put(trained, t, range(10), [s, a, rw, s2, a2, done, cut, t, episode, begun])
  }

  def finish(s: Tensor[T], rw: Tensor[T], cut: Tensor[T], episode: Real) {
    finished ≔ put(finished, episode, range(4), [T, sum(s), sum(rw), sum(cut)])
  }

  def act(s: Real) ≔ allowed[s]
  def calls ≔ begun
}

-- Action 1 moves on and action 0 stays. Each step pays its own number in the run, which `after` counts.
model Corridor(n ≔ 3, limit ≔ 5, stride ≔ 1) : Environment {
  weight clock : Real from 0

  def states ≔ n + 1
  def actions ≔ 2
  def start ≔ 0
  def step(s: Real, a: Real) ≔ (s + a · stride, clock, s + a · stride = n)
  def after { clock ≔ clock + 1 }
  def moving(a: Real) ≔ a
  def lead(calls, t: Real) ≔ t − calls
}

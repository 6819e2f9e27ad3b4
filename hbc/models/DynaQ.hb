-- Planning by replaying remembered steps.
open Models.QTable
open Models.Tabular

-- Dyna-Q (Sutton, 1990): Q-learning on each real step, and then on steps drawn from memory.
-- It remembers only the latest outcome of each state and action, so it suits deterministic tasks.
model DynaQ(states, actions, initial: Tensor[states, actions] ≔ 0, mask: Tensor[states, actions] ≔ 1) : QTable {
  -- 1 for each state and action that was tried.
  weight tried : Tensor[states, actions] from 0

  -- The latest reward of each state and action.
  weight reward : Tensor[states, actions] from 0

  -- The latest state that it reached.
  weight reached : Tensor[states, actions] from 0

  -- Whether that ended the episode.
  weight ended : Tensor[states, actions] from 0

  -- The number of pairs that were tried.
  weight known : Real from 0

  -- Those pairs as state · actions + action, from position 1 on. Position 0 takes the repeats and is never read.
  weight pairs : Tensor[states · actions + 1] from 0

  -- Learns from one transition, or from a batch in order, and then from `planning` tried pairs drawn uniformly.
  def train(s: Tensor[N], a: Tensor[N], rw: Tensor[N], s2: Tensor[N], done: Tensor[N], rate ≔ 0.1, gamma ≔ 0.99,
            planning ≔ 5) {
    let latest ≔ put(zeros(q), s, a, range(N))[s, a] = range(N)
    let fresh ≔ latest · (tried[s, a] = 0)
    tried ≔ put(tried, s, a, 1)
    reward ≔ put(reward, s, a, rw)
    reached ≔ put(reached, s, a, s2)
    ended ≔ put(ended, s, a, done)
    pairs ≔ put(pairs, fresh · (known + cumulative(fresh)), s · actions + a)
    known ≔ known + sum(fresh)
    let drawn ≔ pairs′[1 + floor(known′ · uniform(where(known′ > 0, planning, 0)))]
    let ps ≔ floor(drawn / actions)
    let pa ≔ drawn − ps · actions
    q ≔ fold((values, state, action, pay, next, over) ↦ qLearnOnce(values, state, action, pay, next, over, rate, gamma),
             q, concat(s, ps), concat(a, pa), concat(rw, reward′[ps, pa]), concat(s2, reached′[ps, pa]),
             concat(done, ended′[ps, pa]))
  }
}

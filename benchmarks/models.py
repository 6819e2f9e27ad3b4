"""Every shipped learner's update, called as a method, against the lines that a NumPy user would write for it."""

from functools import partial
from types import SimpleNamespace

import numpy as np
from timing import BACKENDS, compared

import hbc

RATE, GAMMA, LAM, EPS, N = 0.1, 0.99, 0.9, 0.1, 4
LENGTH = 20


def chances(row):
    best = row == row.max()
    return best * ((1 - EPS) / best.sum()) + EPS / len(row)


def one_step(aim):
    def update(m, s, a, rw, s2, a2, done):
        m.q[s, a] += RATE * (rw + (0 if done else GAMMA * aim(m.q[s2], a2)) - m.q[s, a])

    return update


def double(m, s, a, rw, s2, a2, done):
    own, other = (m.q, m.z) if m.rng.random() < 0.5 else (m.z, m.q)
    own[s, a] += RATE * (rw + (0 if done else GAMMA * other[s2, own[s2].argmax()]) - own[s, a])


def traced(aim, keeps=lambda row, a2: True):
    def update(m, s, a, rw, s2, a2, done):
        error, kept = rw + (0 if done else GAMMA * aim(m.q[s2], a2)) - m.q[s, a], keeps(m.q[s2], a2)
        m.z[s, a] += 1
        m.q += RATE * error * m.z
        m.z *= GAMMA * LAM if kept and not done else 0

    return update


def peng(m, s, a, rw, s2, a2, done):
    aim = rw + (0 if done else GAMMA * m.q[s2].max())
    own = aim - m.q[s, a]
    m.q += RATE * (aim - m.q[s].max()) * m.z
    m.q[s, a] += RATE * own
    m.z[s, a] += 1
    m.z *= 0 if done else GAMMA * LAM


def true_online(m, s, a, rw, s2, a2, done):
    now, later, seen = m.q[s, a], 0 if done else m.q[s2, a2], m.z[s, a]
    m.z *= GAMMA * LAM
    m.z[s, a] += 1 - RATE * GAMMA * LAM * seen
    m.q += RATE * (rw + GAMMA * later - m.old) * m.z
    m.q[s, a] -= RATE * (now - m.old)
    m.old = later
    if done:
        m.z[:] = 0


def n_step(aim):
    def update(m, s, a, rw, s2, a2, done):
        m.past.append((s, a, rw))
        later = 0 if done else aim(m.q[s2], a2)
        while m.past and (done or len(m.past) == N):
            total = sum(GAMMA**k * step[2] for k, step in enumerate(m.past)) + GAMMA ** len(m.past) * later
            cell = m.past.pop(0)[:2]
            m.q[cell] += RATE * (total - m.q[cell])

    return update


def dyna_q(m, s, a, rw, s2, a2, done):
    m.past.append((s, a, rw, s2, a2, done))
    del m.past[:-LENGTH]
    for k in (-1, *m.rng.integers(len(m.past), size=5)):
        q_learning(m, *m.past[k])


def dyna(m, s, a, rw, s2, a2, done):
    q_learning(m, s, a, rw, s2, a2, done)
    m.z[s, a] += 1
    m.paid[s, a] += rw
    m.counts[s, a, s2] += not done
    m.q = np.where(m.z > 0, (m.paid + GAMMA * (m.counts @ m.q.max(1))) / np.maximum(m.z, 1), m.q)


def bandit(m, s, a, rw, s2, a2, done):
    m.q[0, a] += rw
    m.z[0, a] += 1


def best(row, a2):
    return row.max()


def taken(row, a2):
    return row[a2]


def expected(row, a2):
    return chances(row) @ row


q_learning = one_step(best)
OFF_POLICY, ON_POLICY, PREDICTING = "s a rw s2 done", "s a rw s2 a2 done cut", "s rw s2 done cut"
# Each learner's arguments, and its rival. A rival predicts with a table of one action.
STEPPERS = {
    "QTable": (OFF_POLICY, q_learning),
    "Sarsa": ("s a rw s2 a2 done", one_step(taken)),
    "Expected": (OFF_POLICY, one_step(expected)),
    "Double": (OFF_POLICY, double),
    "Dyna": (OFF_POLICY, dyna),
    "DynaQ": (OFF_POLICY, dyna_q),
    "Traced": (ON_POLICY, traced(taken)),
    "WatkinsQ": (ON_POLICY, traced(best, lambda row, a2: row[a2] == row.max())),
    "PengQ": (ON_POLICY, peng),
    "TrueOnlineSarsa": (ON_POLICY, true_online),
    "NStepSarsa": (ON_POLICY, n_step(taken)),
    "NStepExpected": (ON_POLICY, n_step(expected)),
    "TDLambda": (PREDICTING, traced(taken)),
    "ReplacingTD": (PREDICTING, traced(taken)),
    "TrueOnlineTD": (PREDICTING, true_online),
    "NStepTD": (PREDICTING, n_step(taken)),
    "Bandit": ("a rw", bandit),
}


def instances(name, *sizes):
    return {backend: getattr(hbc.load(name, backend), name)(*sizes) for backend in BACKENDS}


def each(update, steps):
    for step in steps:
        update(*step)


def episode(states, actions):
    rng = np.random.default_rng(0)
    s, a = rng.integers(states, size=LENGTH + 1).tolist(), rng.integers(actions, size=LENGTH + 1).tolist()
    return [
        {"s": s[t], "a": a[t], "rw": -1.0, "s2": s[t + 1], "a2": a[t + 1], "done": t == LENGTH - 1, "cut": False}
        for t in range(LENGTH)
    ]


def steppers(name, states):
    names, rival = STEPPERS[name]
    actions = 1 if names == PREDICTING else 4
    sizes = (actions,) if name == "Bandit" else (states, actions)[: 1 + (actions > 1)]
    steps, tables = episode(states, actions), np.zeros((3, states, actions))
    memory = SimpleNamespace(q=tables[0], z=tables[1], paid=tables[2], old=0.0, past=[], rng=np.random.default_rng(0))
    memory.counts = np.zeros((states, actions, states)) if name == "Dyna" else None
    own = [[step[key] for key in names.split()] for step in steps]
    ours = {backend: partial(each, learner.train, own) for backend, learner in instances(name, *sizes).items()}
    by_hand = partial(each, partial(rival, memory), [[*step.values()][:-1] for step in steps])
    return compared(f"{name}, {'×'.join(f'{size:,}' for size in sizes)}", "method", ours, {"NumPy": by_hand}, rounds=5)


def lambda_pass(v, s, rw, v2, upto):
    aims, later = np.empty(upto), v2[upto - 1]
    for t in range(upto - 1, -1, -1):
        later = aims[t] = rw[t] + GAMMA * ((1 - LAM) * v2[t] + LAM * later)
    for t in range(upto):
        v[s[t]] += RATE * (aims[t] - v[s[t]])
    return v


def online_lambda(v, s, rw, s2):
    latest, v2 = v, np.zeros(len(s))
    for t in range(len(s)):
        v2[t] = latest[s2[t]]
        latest = lambda_pass(v.copy(), s, rw, v2, t + 1)
    v[:] = latest


def whole_episodes(states):
    s, rw, s2, done = (np.array([step[key] for step in episode(states, 1)]) for key in ("s", "rw", "s2", "done"))
    v = np.zeros(states)
    rivals = {
        "OfflineLambda": lambda: lambda_pass(v, s, rw, v[s2] * ~done, LENGTH),
        "OnlineLambda": lambda: online_lambda(v, s, rw, s2),
    }
    for name, rival in rivals.items():
        ours = {b: partial(learner.finish, s, rw, s2, done) for b, learner in instances(name, states).items()}
        yield from compared(f"{name}, {states:,}", "method", ours, {"NumPy": rival}, rounds=5)


def linear(features):
    x, x2 = np.random.default_rng(0).normal(size=(2, features)) / features
    m = SimpleNamespace(w=np.zeros(features), z=np.zeros(features), old=0.0)

    def by_hand(x, rw, x2, done, cut):
        now, later = m.w @ x, m.w @ x2
        m.z = GAMMA * LAM * m.z + (1 - RATE * GAMMA * LAM * (m.z @ x)) * x
        m.w += RATE * (rw + GAMMA * later - m.old) * m.z - RATE * (now - m.old) * x
        m.old = later

    steps = [(x, 1.0, x2, False, False)] * LENGTH
    ours = {b: partial(each, learner.train, steps) for b, learner in instances("LinearTD", features).items()}
    return compared(f"LinearTD, {features:,}", "method", ours, {"NumPy": partial(each, by_hand, steps)}, rounds=5)


def rows():
    """Each time is for an episode of 20 steps."""
    for name in STEPPERS:
        for states in {"Bandit": (1,), "Dyna": (50, 500)}.get(name, (50, 20_000)):
            yield from steppers(name, states)
    for size in (50, 20_000):
        yield from whole_episodes(size)
        yield from linear(size)

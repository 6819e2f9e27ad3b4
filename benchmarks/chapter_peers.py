"""The multi-step experiments as a textbook runs them in NumPy: a Python loop over steps, a vector over step sizes."""

import numpy as np

WALK = 19
TRUE_VALUES = np.linspace(-1, 1, WALK + 2)[1:-1]
MAZE_WALLS = {11, 20, 29, 41, 7, 16, 25}
MAZE_START, MAZE_GOAL = 18, 8


def walks(runs, episodes, seed=0):
    """For each run, each episode's states, the terminal one included."""
    rng = np.random.default_rng(seed)

    def walk():
        path = [(WALK + 1) // 2]
        while 1 <= path[-1] <= WALK:
            path.append(path[-1] + (1 if rng.random() < 0.5 else -1))
        return path

    return [[walk() for _ in range(episodes)] for _ in range(runs)]


def mean_error(learn, experience, rates, setting):
    """The RMS error at each step size, averaged over episodes and runs."""
    errors = []
    with np.errstate(over="ignore", invalid="ignore"):
        for paths in experience:
            v = np.zeros((WALK + 2, len(rates)))
            for path in paths:
                learn(v, path, 1.0 if path[-1] else -1.0, rates, setting)
                errors.append(np.sqrt(np.mean((v[1:-1] - TRUE_VALUES[:, None]) ** 2, axis=0)))
    return np.mean(errors, axis=0)


def n_step(v, path, prize, rates, n):
    end = len(path) - 1
    for t in range(end):
        v[path[t]] += rates * ((v[path[t + n]] if t + n < end else prize) - v[path[t]])


def offline(v, path, prize, rates, lam):
    targets = [prize]
    for reached in path[-2:0:-1]:
        targets.append((1 - lam) * v[reached] + lam * targets[-1])
    for s, target in zip(path, reversed(targets)):
        v[s] += rates * (target - v[s])


def traced(v, path, prize, rates, lam, replacing=False):
    z = np.zeros((WALK + 2, 1))
    for s, s2 in zip(path, path[1:]):
        z *= lam
        z[s] = 1 if replacing else z[s] + 1
        v += z * (rates * ((v[s2] if 1 <= s2 <= WALK else prize) - v[s]))


def replacing(v, path, prize, rates, lam):
    traced(v, path, prize, rates, lam, replacing=True)


def true_online(v, path, prize, rates, lam):
    z, before = np.zeros_like(v), 0.0
    for s, s2 in zip(path, path[1:]):
        target, drift = (v[s2].copy() if 1 <= s2 <= WALK else prize), v[s] - before
        z *= lam
        z[s] += 1 - rates * z[s]
        v += z * (rates * (target - before))
        v[s] -= rates * drift
        before = target


def _maze_step(s, a):
    row, column = divmod(s, 9)
    down, right = ((-1, 0), (0, 1), (1, 0), (0, -1))[a]
    s2 = min(max(row + down, 0), 5) * 9 + min(max(column + right, 0), 8)
    return s if s2 in MAZE_WALLS else s2


def _maze_episode(q, rng, eps):
    """Yields (s, a, s2, a2), reading `q` as it is at each step."""

    def choose(s):
        best = range(4) if rng.random() < eps else np.flatnonzero(q[s] == q[s].max())
        return best[rng.integers(len(best))]

    s, a = MAZE_START, choose(MAZE_START)
    while s != MAZE_GOAL:
        a2 = choose(s2 := _maze_step(s, a))
        yield s, a, s2, a2
        s, a = s2, a2


def maze_sarsa_lambda(lam, seed, episodes, rate, gamma, eps):
    """Returns the number of steps taken."""
    q, rng, steps = np.zeros((54, 4)), np.random.default_rng(seed), 0
    for _ in range(episodes):
        z = np.zeros_like(q)
        for s, a, s2, a2 in _maze_episode(q, rng, eps):
            z *= gamma * lam
            z[s, a] = 1
            q += rate * ((1.0 if s2 == MAZE_GOAL else gamma * q[s2, a2]) - q[s, a]) * z
            steps += 1
    return steps


def maze_n_step_sarsa(n, seed, episodes, rate, gamma, eps):
    """Returns the number of steps taken. Only the last step pays, which spares the sum of rewards."""
    q, rng, steps = np.zeros((54, 4)), np.random.default_rng(seed), 0
    for _ in range(episodes):
        taken = []
        for s, a, s2, a2 in _maze_episode(q, rng, eps):
            taken.append((s, a))
            if s2 != MAZE_GOAL and len(taken) >= n:
                q[taken[-n]] += rate * (gamma**n * q[s2, a2] - q[taken[-n]])
        for ago, cell in reversed(list(enumerate(taken[: -n - 1 : -1]))):
            q[cell] += rate * (gamma**ago - q[cell])
        steps += len(taken)
    return steps

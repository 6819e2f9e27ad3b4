"""The five tables that the chapter on multi-step methods prints, to every digit, from the same random draws."""

from functools import cache

import numpy as np
import pytest

# The random walk: states 1 to 19 between two terminal ones.
TRUE_VALUES = np.linspace(-0.9, 0.9, 19)
RATES = np.linspace(0.05, 1, 20)

# n: the best step size, and the error there.
N_STEP_ERRORS = {
    1: "0.80 0.347",
    2: "0.60 0.280",
    4: "0.35 0.267",
    8: "0.25 0.280",
    16: "0.15 0.317",
    32: "0.10 0.370",
    64: "0.05 0.417",
}
# The errors at λ = 0.9 and the step sizes 0.1, 0.3, 0.5, 0.7 and 0.9.
LAMBDA_ERRORS = {
    "OfflineLambda": "0.353 0.293 0.342 0.395 0.443",
    "TDLambda": "0.345 0.331 0.485 3.760 >10",
    "ReplacingTD": "0.414 0.273 0.268 0.316 0.381",
    "TrueOnlineTD": "0.354 0.282 0.317 0.361 0.402",
}
# λ: the largest trace, 1/(1 − λ²), and the percentage of steps with a trace above 2.
TRACE_SIZES = {
    0.5: "1.33 1.33 0.0",
    0.8: "2.78 2.78 30.4",
    0.9: "5.20 5.26 54.7",
    0.95: "9.14 10.26 67.6",
    0.99: "25.45 50.25 74.9",
}
# λ: the steps in episode 1, in episode 2, in episodes 11 to 30 on average, and in all.
SARSA_LAMBDA_STEPS = {
    0.0: "983 881 57.0 5002",
    0.5: "983 22 20.3 1578",
    0.8: "983 22 20.8 1589",
    0.9: "983 22 21.4 1605",
    0.95: "983 22 21.5 1607",
}
# n: the same, from episode 2 on.
N_STEP_SARSA_STEPS = {
    1: "861 56.1 4989",
    2: "595 25.1 3433",
    4: "495 20.6 2728",
    8: "317 21.6 2339",
    16: "160 24.0 2437",
    32: "159 23.6 2278",
}

# Finding the best of 20 step sizes with NStepTD would take 14 million calls, so this model tries them side by side.
EVERY_RATE = """
open Prelude.Returns
model EveryRate(states, n, rates) : Learner {
  weight v : Tensor[states, rates] from 0
  def finish(s, rw, s2, done, rate: Tensor[rates]) {
    -- The state that each return bootstraps from, or else state 0, which is terminal and stays worth 0.
    let ahead ≔ nStepReturns(0, s2, 1, n, done, 0)
    v ≔ fold((u, at, paid, later) ↦ put(u, at, u[at] + rate · (paid + u[later] − u[at])),
             v, s, nStepReturns(rw, 0, 1, n, done, 0), ahead)
  }
}
"""


@cache
def walks():
    """1,000 episodes, each a list of (s, rw, s2, done): ten for each of 100 runs."""
    rng, episodes = np.random.default_rng(0), []
    for _ in range(1000):
        steps, s, done = [], 10, False
        while not done:
            s2 = s + (1 if rng.random() < 0.5 else -1)
            done = s2 in (0, 20)
            steps.append((s, float((s2 == 20) - (s2 == 0)), s2, int(done)))
            s = s2
        episodes.append(steps)
    return episodes


def walk_error(new_learner, *settings):
    """The RMS error after each episode, averaged over episodes and runs."""
    errors = []
    for number, steps in enumerate(walks()):
        if number % 10 == 0:
            learner = new_learner()
        if hasattr(learner, "finish"):
            learner.finish(*zip(*steps), *settings)
        else:
            for step in steps:
                learner.train(*step, 0, *settings)
        errors.append(np.sqrt(np.mean((learner.v[1:20].T - TRUE_VALUES) ** 2, axis=-1)))
    return np.mean(errors, axis=0)


@pytest.mark.parametrize("n", N_STEP_ERRORS)
def test_n_step_td_on_the_walk(shipped, compiled, n):
    errors = walk_error(lambda: compiled(EVERY_RATE).EveryRate(21, n, len(RATES)), RATES)
    rate = float(RATES[errors.argmin()])
    error = walk_error(lambda: shipped("NStepTD")(21, n), rate, 1.0)
    assert f"{rate:.2f} {error:.3f}" == N_STEP_ERRORS[n]
    assert error == pytest.approx(errors.min(), rel=1e-9)


@pytest.mark.parametrize("name", LAMBDA_ERRORS)
def test_lambda_methods_on_the_walk(shipped, name):
    errors = [walk_error(lambda: shipped(name)(21), rate, 1.0, 0.9) for rate in (0.1, 0.3, 0.5, 0.7, 0.9)]
    assert " ".join(">10" if error > 10 else f"{error:.3f}" for error in errors) == LAMBDA_ERRORS[name]


@pytest.mark.parametrize("lam", TRACE_SIZES)
def test_size_of_accumulating_traces(shipped, lam):
    learner, traces = shipped("TDLambda")(21), []
    for steps in walks():
        learner.begin()
        for s, rw, s2, _ in steps:
            learner.train(s, rw, s2, 0, 0, 0.0, 1.0, lam)  # Never done, so that the last trace can still be read.
            traces.append(learner.z[s])
    assert f"{max(traces):.2f} {1 / (1 - lam**2):.2f} {100 * np.mean(np.array(traces) > 2):.1f}" == TRACE_SIZES[lam]


MAZE = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]
START, GOAL = ("".join(MAZE).index(letter) for letter in "SG")


def moved(s, down, right):
    row, column = s // 9 + down, s % 9 + right
    return 9 * row + column if 0 <= row < 6 and 0 <= column < 9 and MAZE[row][column] != "#" else s


MOVES = [[moved(s, *move) for move in ((-1, 0), (1, 0), (0, 1), (0, -1))] for s in range(54)]


def maze_lengths(learner, seed, settings, chooses_at_goal):
    """The chapter's SARSA(λ) spends draws on an action at the goal, and its n-step SARSA does not."""
    rng, q = np.random.default_rng(seed), learner.q

    def choose(s):
        if rng.random() < 0.1:
            return int(rng.integers(4))
        row = q[s].tolist()
        top = max(row)
        best = [a for a in range(4) if row[a] == top]
        return best[rng.integers(len(best))] if len(best) > 1 else best[0]

    for _ in range(30):
        s, a, length = START, choose(START), 0
        while s != GOAL:
            s2 = MOVES[s][a]
            done = int(s2 == GOAL)
            a2 = choose(s2) if chooses_at_goal or not done else 0
            learner.train(s, a, float(done), s2, a2, done, 0, *settings)
            s, a, length = s2, a2, length + 1
        yield length


def maze_row(new_learner, *settings, chooses_at_goal):
    steps = np.mean([list(maze_lengths(new_learner(), seed, settings, chooses_at_goal)) for seed in range(30)], axis=0)
    return [f"{steps[0]:.0f}", f"{steps[1]:.0f}", f"{steps[10:].mean():.1f}", f"{steps.sum():.0f}"]


@pytest.mark.parametrize("lam", SARSA_LAMBDA_STEPS)
def test_sarsa_lambda_in_the_maze(shipped, lam):
    row = maze_row(lambda: shipped("Traced")(54, 4), 0.2, 0.95, lam, chooses_at_goal=True)
    assert row == SARSA_LAMBDA_STEPS[lam].split()


@pytest.mark.parametrize("n", N_STEP_SARSA_STEPS)
def test_n_step_sarsa_in_the_maze(shipped, n):
    row = maze_row(lambda: shipped("NStepSarsa")(54, 4, n), 0.2, 0.95, chooses_at_goal=False)
    assert row[1:] == N_STEP_SARSA_STEPS[n].split()

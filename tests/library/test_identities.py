"""The identities of multi-step learning, on random episodes."""

from typing import NamedTuple

import numpy as np
from doorways import Prelude
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from learners import built, episode, estimates, feed
from numpy.testing import assert_allclose

STATES = 5
seeded = settings(
    derandomize=True, max_examples=25, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
fractions = st.integers(0, 10).map(lambda tenths: tenths / 10)


class Episode(NamedTuple):
    """A path with revisits, its rewards, and estimates of the states' values."""

    path: np.ndarray
    rw: np.ndarray
    v: np.ndarray
    ending: str

    @property
    def steps(self):
        return episode(self.path.tolist(), self.rw.tolist(), self.ending)

    @property
    def flags(self):
        return [[step[name] for step in self.steps] for name in ("done", "cut")]

    @property
    def v2(self):
        return self.v[self.path[1:]]

    def errors(self, g):
        return self.rw + g * (1 - np.array(self.flags[0])) * self.v2 - self.v[self.path[:-1]]

    def lambda_returns(self, prelude, g, lam):
        return prelude.lambdaReturns(self.rw, self.v2, g, lam, *self.flags)

    def n_step_returns(self, prelude, g, n):
        return prelude.nStepReturns(self.rw, self.v2, g, n, *self.flags)


@st.composite
def episodes(draw):
    rng, length = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(1, 12))
    path, ending = rng.integers(STATES, size=length + 1), draw(st.sampled_from(["done", "cut"]))
    return Episode(path, rng.normal(size=length), rng.normal(size=STATES), ending)


def learned(shipped, name, run, repeats=1, n=1, **chosen):
    learner = built(shipped(name), STATES, initial=run.v, n=n)
    for _ in range(repeats):
        feed(learner, run.steps, **chosen)
    return estimates(learner)


@seeded
@given(episodes(), fractions, fractions, st.integers(1, 14))
def test_lambda_returns_are_weighted_means_of_n_step_returns(compiled, run, g, lam, horizon):
    prelude, length = Prelude(compiled), len(run.rw)
    by_n = np.array([run.n_step_returns(prelude, g, n) for n in range(1, length + 1)])

    def by_definition(longest):
        counts = [min(longest, length - t) for t in range(length)]
        return [prelude.lambdaWeights(lam, count) @ by_n[:count, t] for t, count in enumerate(counts)]

    assert_allclose(run.lambda_returns(prelude, g, lam), by_definition(length), atol=1e-12)
    truncated = prelude.truncatedLambdaReturns(run.rw, run.v2, g, lam, horizon, *run.flags)
    assert_allclose(truncated, by_definition(horizon), atol=1e-12)


@seeded
@given(episodes(), fractions, st.integers(1, 14))
def test_the_n_step_error_is_a_sum_of_td_errors(compiled, run, g, n):
    windows = [run.errors(g)[t : t + n] for t in range(len(run.rw))]
    expected = [window @ g ** np.arange(len(window)) for window in windows]
    assert_allclose(run.n_step_returns(Prelude(compiled), g, n) - run.v[run.path[:-1]], expected, atol=1e-12)


@seeded
@given(episodes(), fractions, fractions)
def test_the_forward_and_backward_views_agree_offline(compiled, run, g, lam):
    prelude, visited = Prelude(compiled), np.eye(STATES)[run.path[:-1]]
    forward = 0.1 * (run.lambda_returns(prelude, g, lam) - visited @ run.v) @ visited
    backward = z = np.zeros(STATES)
    for x, error in zip(visited, run.errors(g)):
        z = prelude.accumulating(z, x, g, lam)
        backward = prelude.credited(backward, z, error, 0.1)
    assert_allclose(backward, forward, atol=1e-12)


@seeded
@given(episodes(), fractions, fractions)
def test_an_advantage_is_the_error_of_the_lambda_return(compiled, run, g, lam):
    prelude, v = Prelude(compiled), run.v[run.path[:-1]]
    advantages = prelude.advantages(run.rw, v, run.v2, g, lam, *run.flags)
    assert_allclose(advantages, run.lambda_returns(prelude, g, lam) - v, atol=1e-12)


@seeded
@given(episodes(), fractions, fractions, fractions)
def test_true_online_learners_equal_the_online_lambda_return_algorithm(shipped, run, rate, g, lam):
    chosen = {"repeats": 2, "rate": rate, "gamma": g, "lam": lam}
    expected = learned(shipped, "OnlineLambda", run, **chosen)
    assert_allclose(learned(shipped, "TrueOnlineTD", run, **chosen), expected, atol=1e-11)
    assert_allclose(learned(shipped, "LinearTD", run, **chosen), expected, atol=1e-11)
    one_action = feed(shipped("TrueOnlineSarsa")(STATES, 1, run.v[:, None]), run.steps * 2, **chosen)
    assert_allclose(one_action.worth(), expected, atol=1e-11)


@seeded
@given(episodes(), fractions, fractions)
def test_linear_td_equals_the_online_lambda_return_algorithm_on_dense_features(shipped, run, g, lam):
    x, rate = np.cos(np.outer(run.path + 1, range(STATES))), 0.1
    learner, w, frozen = shipped("LinearTD")(STATES, run.v), run.v, []
    for horizon, step in enumerate(run.steps):
        learner.train(x[horizon], step["rw"], x[horizon + 1], step["done"], step["cut"], rate, g, lam)
        frozen.append(0 if step["done"] else w @ x[horizon + 1])
        aims = [frozen[-1]]
        for t in range(horizon, -1, -1):
            aims.insert(0, run.rw[t] + g * ((1 - lam) * frozen[t] + lam * aims[0]))
        w = run.v
        for t in range(horizon + 1):
            w = w + rate * (aims[t] - w @ x[t]) * x[t]
        assert_allclose(learner.w, w, atol=1e-11)


@seeded
@given(episodes(), fractions, fractions)
def test_lambda_zero_is_one_step_td(shipped, compiled, run, rate, g):
    assert_allclose(run.lambda_returns(Prelude(compiled), g, 0) - run.v[run.path[:-1]], run.errors(g), atol=1e-12)
    v = run.v.copy()
    for step in run.steps:
        v[step["s"]] += rate * (step["rw"] + g * (1 - step["done"]) * v[step["s2"]] - v[step["s"]])
    for name in ("TDLambda", "ReplacingTD", "TrueOnlineTD", "OnlineLambda", "NStepTD"):
        assert_allclose(learned(shipped, name, run, rate=rate, gamma=g, lam=0), v, atol=1e-12, err_msg=name)


@seeded
@given(episodes(), fractions)
def test_lambda_one_is_monte_carlo(shipped, compiled, run, g):
    rewards = np.append(run.rw, 0 if run.ending == "done" else run.v2[-1])
    returns = [rewards[t:] @ g ** np.arange(len(rewards) - t) for t in range(len(run.rw))]
    assert_allclose(run.lambda_returns(Prelude(compiled), g, 1), returns, atol=1e-12)
    v = run.v.copy()
    for s, aim in zip(run.path, returns):
        v[s] += 0.5 * (aim - v[s])
    for name in ("OfflineLambda", "NStepTD"):
        assert_allclose(learned(shipped, name, run, n=12, rate=0.5, gamma=g, lam=1), v, atol=1e-12, err_msg=name)


@seeded
@given(st.integers(0, 2**32), st.sampled_from([0, 0.5, 0.9]), fractions)
def test_the_lambda_operator_contracts_to_the_true_values_by_its_modulus(compiled, seed, g, lam):
    prelude, rng = Prelude(compiled), np.random.default_rng(seed)
    p, (r, offset) = rng.dirichlet(np.ones(STATES), STATES), rng.normal(size=(2, STATES))
    true, modulus = np.linalg.solve(np.eye(STATES) - g * p, r), g * (1 - lam) / (1 - g * lam)

    def remaining(error):
        return prelude.lambdaOperator(p, r, true + error, g, lam, 1e-12) - true

    assert_allclose(prelude.lambdaModulus(g, lam), modulus)
    assert abs(remaining(offset)).max() <= modulus * abs(offset).max() + 1e-10
    assert_allclose(remaining(np.ones(STATES)), modulus, atol=1e-10)  # A constant error attains the bound.

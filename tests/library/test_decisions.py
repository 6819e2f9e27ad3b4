"""The solvers against linear algebra: the best of all deterministic policies, each solved exactly."""

from itertools import product

import numpy as np
import pytest
from doorways import Prelude
from numpy.testing import assert_allclose

STATES, ACTIONS, OUTCOMES = 4, 3, 2


def random_task(seed, ending):
    """Both layouts of one task. Action 1 repeats action 0, so policies tie, and action 2 is illegal in state 0."""
    rng, shape = np.random.default_rng(seed), (STATES, ACTIONS, OUTCOMES)
    reached, rw = rng.integers(STATES, size=shape), rng.normal(size=shape)
    chance, done = rng.dirichlet([3] * OUTCOMES, shape[:2]), np.zeros(shape)
    done[..., 0] = ending
    for table in (reached, rw, chance):
        table[:, 1] = table[:, 0]
    rw[0, 2] = -np.inf
    p = np.einsum("sak,sakt->sat", chance * (1 - done), np.eye(STATES)[reached])
    return (p, (chance * rw).sum(-1)), (reached, chance, rw, done)


def exact_values(p, r, choices, g):
    return np.linalg.solve(np.eye(STATES) - g * p[range(STATES), choices], r[range(STATES), choices])


def optimal_values(p, r, g):
    policies = [choices for choices in product(range(ACTIONS), repeat=STATES) if choices[0] != 2]
    return np.max([exact_values(p, r, choices, g) for choices in policies], axis=0)


@pytest.mark.parametrize("method", ["valueIteration", "policyIteration"])
@pytest.mark.parametrize(("g", "tolerance"), [(0, 1e-9), (0.9, 1e-9), (0.98, 0.1)])
def test_tolerance_bounds_the_values_below_a_discount_of_one(compiled, method, g, tolerance):
    dense, listed = random_task(0, ending=0)
    for name, task in ((method, dense), (f"listed{method[0].upper()}{method[1:]}", listed)):
        found = getattr(Prelude(compiled), name)(*task, g, tolerance)
        assert_allclose(found, optimal_values(*dense, g), rtol=0, atol=tolerance)


@pytest.mark.parametrize("method", ["listedValueIteration", "listedPolicyIteration"])
def test_tolerance_bounds_the_residual_without_discount(compiled, method):
    (p, r), listed = random_task(1, ending=1)
    found = getattr(Prelude(compiled), method)(*listed, 1, 1e-9)
    assert_allclose((r + p @ found).max(1), found, rtol=0, atol=1e-9)
    assert_allclose(found, optimal_values(p, r, 1), atol=1e-7)


def test_policy_evaluation_solves_the_linear_system(compiled):
    prelude, (dense, listed), choices = Prelude(compiled), random_task(2, ending=0), [1, 2, 0, 2]
    rest = np.eye(ACTIONS)[choices], 0.9, 1e-9, np.zeros(STATES)
    for found in (prelude.policyValues(*dense, *rest), prelude.listedPolicyValues(*listed, *rest)):
        assert_allclose(found, exact_values(*dense, choices, 0.9), rtol=0, atol=1e-9)


def test_a_discount_above_one_is_refused(compiled):
    with pytest.raises(ValueError, match="discount"):
        Prelude(compiled).valueIteration(*random_task(0, ending=0)[0], 1.5, 1e-9)

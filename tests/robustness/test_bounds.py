"""No argument and no weight makes a native kernel leave its arrays. With the checks on, that is an IndexError."""

import contextlib
import itertools

import numba
import numpy as np
import pytest
from compiling import compile_text

pytestmark = pytest.mark.usefixtures("bounds_checked")

WILD = [-1, -0.5, 0, 0.5, 1, 2, 3, 2**31, 2**32, 2**53, 2**63, 2**64, -(2**63), 1e300, np.inf, -np.inf, np.nan]
# Weights that hold a position, a length and a list of indices, and a trace that keeps its live cells.
SOURCE = """
model Memory(n) : Learner {
  weight at : Real from 0
  weight seen : Tensor[n] from 0
  weight v : Tensor[n] from 1
  weight z : Tensor[n] from 0

  def note(s: Real) {
    seen ≔ put(seen, at, s)
    at ≔ mod(at + 1, n)
    z ≔ z / 2 + (range(n) = s)
    v ≔ v + z′
  }
  def replay { v ≔ fold((u, s) ↦ put(u, s, u[s] + 1), v, seen[:at]) }
  def count(s: Tensor[B]) { v ≔ v + einsum("bi,b->i", s[:, new] = range(n)[new, :], s ≥ 0) }
  def look(s: Tensor[B]) ≔ where(s < n, v[s], 0) + concat(v, v)[at + draw(v)]
}
"""


@pytest.fixture
def memory():
    return compile_text(SOURCE, "numba", "Bounds").Memory


def outcomes(model, s):
    """Whether each method refused."""
    calls = [lambda: model.note(s), model.replay, lambda: model.count([s, 0.0]), lambda: model.look([s, 0.0])]
    for call in calls:
        refused = True
        with contextlib.suppress(ValueError):
            call()
            refused = False
        yield refused


def test_the_checks_are_on():
    with pytest.raises(IndexError):
        numba.njit(lambda x: x[np.uint64(3)])(np.zeros(3))


@pytest.mark.parametrize("size", [1, 3, 2000])
def test_wild_arguments_and_weights_are_refused_or_harmless(memory, size):
    seen = set()
    for weight, value, s in itertools.product(["at", "seen", "v", "z"], WILD[:-1], WILD):
        model = memory(size, rng=0)
        model.note(0)
        setattr(model, weight, float(value))
        seen |= set(enumerate(outcomes(model, float(s))))
    assert seen == set(itertools.product(range(4), (False, True)))


def test_changing_a_view_s_shape_or_the_assigned_array_does_not_reach_the_weight(memory):
    model, given = memory(3), np.ones(3)
    model.v = given
    given.resize(0, refcheck=False)
    with contextlib.suppress(ValueError):
        model.v.resize(1, refcheck=False)
    model.count([2.0, 2.0])
    assert model.v.tolist() == [1, 1, 3]

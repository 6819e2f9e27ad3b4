"""The outputs that the specification of Prelude.Temporal prints, and its formulas in a user's own spelling."""

from pathlib import Path

import numpy as np
import pytest
from doorways import MODULES, Prelude, snake_case
from numpy.testing import assert_allclose
from test_prelude_values import Case

from hbc.syntax import tree

Q = [[0, 0], [2, 4]]
TEMPORAL = [node.name.name for node in MODULES["Temporal"].declarations if isinstance(node, tree.Formula)]


@pytest.fixture
def spelled(compiled):
    return compiled(Path(__file__).with_name("Spelled.hb").read_text(encoding="utf-8"), "Spelled").Spelled


def test_one_q_learning_update(shipped):
    assert_allclose(shipped("Tabular").q_learn_once(Q, [0], [1], [1], [1], [0], 0.5, 0.9), [[0, 2.3], [2, 4]])


def test_sarsa_and_double_targets(shipped):
    assert_allclose(shipped("Tabular").sarsa_aim(Q, [1], [0], [1], 0.9, [0]), [2.8], strict=True)
    assert_allclose(shipped("Tabular").double_aim([[0, 0], [5, 1]], Q, [1], [1], 0.9, [0]), [2.8], strict=True)


def test_counted_model(shipped):
    model = shipped("Tabular").counted_model(Q, [0, 0, 0], [0, 0, 0], [1, 1, 0])
    assert_allclose(model, np.reshape([1 / 3, 2 / 3, 0, 0, 0, 0, 0, 0], (2, 2, 2)))


def test_temporal_has_its_seventeen_definitions():
    assert len(TEMPORAL) == 17


@pytest.mark.parametrize("name", TEMPORAL)
def test_a_users_spelling_gives_the_preludes_values(name, spelled, compiled):
    for seed in (0, 2, 6):  # Even seeds have no illegal actions: an empty batch, one sample, and many.
        arguments = Case(name, seed).arguments()
        mine = getattr(spelled, f"my_{snake_case(name)}")(*arguments)
        assert_allclose(mine, getattr(Prelude(compiled), name)(*arguments), atol=1e-12, strict=True)


def test_a_row_read_spelled_as_an_einsum(spelled):
    assert spelled.row([[-np.inf, 1], [2, 4]], 1).tolist() == [2, 4]


def test_a_users_one_hot_gives_zeros_where_marked_refuses(spelled, compiled):
    assert spelled.my_rows_at(Q, [1, 2, -1, 0.5]).tolist() == [[2, 4], [0, 0], [0, 0], [0, 0]]
    with pytest.raises(ValueError, match=r"\bh\b"):
        Prelude(compiled).rowsAt(Q, [1, 2])

"""The faults that gather at the ends of episodes: leaks, time limits taken as terminal, stale memory, ∞·0."""

import numpy as np
import pytest
from doorways import Prelude
from learners import CONTROL, MULTI_STEP, PREDICTION, WHOLE_EPISODE, built, episode, estimates, feed
from numpy.testing import assert_allclose, assert_array_equal

# Each gives whole returns at γ = ½, whatever else it takes: λ and all ratios are 1, and `v` and `q2` chain up.
RETURNS = {
    "lambdaReturns": lambda f, rw, v, v2, *flags: f(rw, v2, 0.5, 1, *flags),
    "discountedReturns": lambda f, rw, v, v2, *flags: f(rw, v2, 0.5, *flags),
    "nStepReturns": lambda f, rw, v, v2, *flags: f(rw, v2, 0.5, 9, *flags),
    "truncatedLambdaReturns": lambda f, rw, v, v2, *flags: f(rw, v2, 0.5, 1, 9, *flags),
    "advantages": lambda f, rw, v, v2, *flags: v + f(rw, v, v2, 0.5, 1, *flags),
    "treeBackup": lambda f, rw, v, v2, *flags: f(rw, v2, v2, np.ones(len(rw)), 0.5, 1, *flags),
    "retrace": lambda f, rw, v, v2, *flags: f(rw, v2, v2, np.ones(len(rw)), 0.5, 1, *flags),
    "vTrace": lambda f, rw, v, v2, *flags: f(rw, v, v2, np.ones(len(rw)), 0.5, 1, *flags, 1),
}
WITH_MEMORY = MULTI_STEP + PREDICTION
SETTINGS = {"rate": 1, "gamma": 0.5, "lam": 1, "eps": 0, "planning": 0}


@pytest.fixture(params=RETURNS)
def first_episode(request, compiled):
    """The returns of a two-step episode that pays 1 and 2, with a step of another episode stored after it."""

    def returns(reached, later, done, cut):
        data = [1, 2, later], np.array([3, 5, 7]), [5, reached, later], [0, done, 0], [0, cut, 0]
        return RETURNS[request.param](getattr(Prelude(compiled), request.param), *data)[:2].tolist()

    return returns


@pytest.mark.parametrize("later", [100, np.inf, np.nan])
def test_a_time_limit_bootstraps_and_lets_nothing_through(first_episode, later):
    assert first_episode(reached=8, later=later, done=0, cut=1) == [4, 6]


@pytest.mark.parametrize("reached", [8, np.inf, -np.inf, np.nan])
def test_a_terminal_state_is_worth_nothing_whatever_its_estimate(first_episode, reached):
    assert first_episode(reached, later=np.inf, done=1, cut=0) == [2, 2]
    assert first_episode(reached, later=np.inf, done=1, cut=1) == [2, 2]


@pytest.mark.parametrize("n", [0, 1.5])
def test_a_horizon_must_be_a_whole_number_of_steps(compiled, n):
    with pytest.raises(ValueError, match="whole number"):
        Prelude(compiled).nStepReturns([1.0], [1.0], 0.5, n, [0], [0])


def starting_from(kind, values, **sizes):
    """A learner with one action, whose states have these values."""
    is_control = kind.__name__ in CONTROL
    return built(kind, len(values), 1, initial=np.array(values)[:, None] if is_control else values, **sizes)


@pytest.mark.parametrize("name", WITH_MEMORY + WHOLE_EPISODE)
@pytest.mark.parametrize(("ending", "returns"), [("done", [2, 2, 8]), ("cut", [4, 6, 8])])
def test_a_learner_credits_all_of_an_episode_shorter_than_its_memory(shipped, name, ending, returns):
    learner = feed(starting_from(shipped(name), [3, 5, 8], n=9), episode([0, 1, 2], [1, 2], ending), **SETTINGS)
    assert_allclose(estimates(learner).ravel(), returns)


@pytest.mark.parametrize("name", WITH_MEMORY)
@pytest.mark.parametrize("ending", ["done", "cut", None])
def test_no_memory_survives_an_episode(shipped, name, ending):
    learner = feed(built(shipped(name), 6, n=3), episode([0, 1, 2], [1, 2], ending), **SETTINGS)
    if ending is None:
        learner.begin()
    before = estimates(learner)
    after = estimates(feed(learner, episode([3, 4, 5], [0, 100]), **SETTINGS))
    assert_array_equal(after[:3], before[:3])
    assert after[3:5].reshape(2, -1)[:, 0].tolist() == [50, 100]


# LinearTD is left out: an infinite weight times a plain feature of 0 is NaN at any step.
@pytest.mark.parametrize("name", [name for name in CONTROL + PREDICTION + WHOLE_EPISODE if name != "LinearTD"])
@pytest.mark.parametrize("terminal", [np.inf, -np.inf])
def test_a_learner_ignores_an_infinite_value_at_a_terminal_state(shipped, name, terminal):
    learner = feed(starting_from(shipped(name), [0, terminal]), episode([0, 1], [4]), **SETTINGS)
    assert estimates(learner).ravel().tolist() == [2 if name == "Double" else 4, terminal]


@pytest.mark.parametrize(
    ("name", "middle_row", "actions", "reaches_back"),
    [
        ("WatkinsQ", [1, 0], [0, 0, 0], True),
        ("WatkinsQ", [1, 0], [0, 1, 0], False),
        ("WatkinsQ", [1, 0], [1, 0, 0], True),  # Exploring cuts off the steps before it, not itself.
        ("WatkinsQ", [1, 0], [0, 0, 1], True),
        ("WatkinsQ", [1, 1], [0, 1, 0], True),  # Any of the tied best actions is greedy.
        ("PengQ", [1, 0], [0, 1, 0], True),
    ],
)
def test_only_a_non_greedy_next_action_cuts_watkinss_trace(shipped, name, middle_row, actions, reaches_back):
    learner = shipped(name)(3, 2, [[1, 0], middle_row, [1, 0]])
    feed(learner, episode([0, 1, 2], [0, 9], actions=actions), rate=1, gamma=1, lam=1)
    assert learner.q[0, actions[0]] == (9 if reaches_back else 1)


def test_watkins_judges_the_next_action_by_the_table_that_chose_it(shipped):
    learner = shipped("WatkinsQ")(1, 2, [[1, 0]])
    learner.train(0, 0, -9, 0, 0, 0, 0, rate=1)
    assert learner.q[0, 0] < learner.q[0, 1] and learner.z.tolist() == [[1, 0]]

"""Agreement with rlax wherever it has the same function."""

import numpy as np
import pytest
from doorways import Prelude
from learners import MULTI_STEP, PREDICTION, WHOLE_EPISODE, built, episode, estimates, feed
from numpy.testing import assert_allclose

jax = pytest.importorskip("jax")
rlax = pytest.importorskip("rlax")
jax.config.update("jax_enable_x64", True)

STEPS, ACTIONS = 12, 3
rng = np.random.default_rng(0)
# One trajectory, in which step t goes from state t to state t + 1.
Q, QB = rng.normal(size=(2, STEPS + 1, ACTIONS))
PI, MU = rng.dirichlet(np.ones(ACTIONS), (2, STEPS + 1))
A = np.where(rng.random(STEPS + 1) < 0.6, Q.argmax(1), rng.integers(ACTIONS, size=STEPS + 1))
RW, V = rng.normal(size=STEPS), rng.normal(size=STEPS + 1)
S2, DONE, NO_CUT = np.arange(1, STEPS + 1), 1.0 * np.isin(range(STEPS), [3, 8]), np.zeros(STEPS)
Q_TAKEN, PI_TAKEN, MU_TAKEN = (table[range(STEPS + 1), A] for table in (Q, PI, MU))
DECAYS = {"constant": (0.9, 0.7), "variable": tuple(rng.random((2, STEPS)))}


def assert_agrees(ours, theirs):
    assert_allclose(ours, np.asarray(theirs), rtol=0, atol=1e-10, strict=True)


def test_the_four_targets(compiled):
    prelude, step = Prelude(compiled), (Q[:-1], A[:-1], RW, 0.9 * (1 - DONE))

    def target(td_error, *following):
        return jax.vmap(td_error)(*step, *following) + Q_TAKEN[:-1]

    assert_agrees(prelude.qTarget(Q, S2, RW, 0.9, DONE), target(rlax.q_learning, Q[1:]))
    assert_agrees(prelude.sarsaTarget(Q, S2, A[1:], RW, 0.9, DONE), target(rlax.sarsa, Q[1:], A[1:]))
    assert_agrees(prelude.expectedTarget(Q, PI, S2, RW, 0.9, DONE), target(rlax.expected_sarsa, Q[1:], PI[1:]))
    assert_agrees(prelude.crossTarget(Q, QB, S2, RW, 0.9, DONE), target(rlax.double_q_learning, QB[1:], Q[1:]))


def test_double_q_splits_the_tie_that_rlax_gives_to_the_first_action(compiled):
    chooser, judge = np.array([[1.0, 1.0]]), np.array([[2.0, 4.0]])
    assert rlax.double_q_learning(np.zeros(2), 0, 0.0, 1.0, judge[0], chooser[0]) == 2
    assert Prelude(compiled).crossTarget(chooser, judge, [0], [0], 1, [0]).tolist() == [3]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_policies(compiled):
    prelude, tied = Prelude(compiled), Q.round()
    assert_agrees(prelude.greedyOf(tied), rlax.greedy().probs(tied))
    assert_agrees(prelude.exploring(tied, 0.2), rlax.epsilon_greedy(0.2).probs(tied))
    assert_agrees(prelude.boltzmann(Q, 0.5), rlax.softmax(0.5).probs(Q))


@pytest.mark.parametrize("decays", DECAYS)
def test_on_policy_returns(compiled, decays):
    prelude, (g, lam) = Prelude(compiled), DECAYS[decays]
    discount, flags = g * (1 - DONE), (DONE, NO_CUT)
    assert_agrees(prelude.lambdaReturns(RW, V[1:], g, lam, *flags), rlax.lambda_returns(RW, discount, V[1:], lam))
    assert_agrees(prelude.discountedReturns(RW, V[1:], g, *flags), rlax.discounted_returns(RW, discount, V[1:]))
    estimated = rlax.truncated_generalized_advantage_estimation(RW, discount, lam, V)
    assert_agrees(prelude.advantages(RW, V[:-1], V[1:], g, lam, *flags), estimated)
    for n in (1, 3, STEPS + 2):
        whole, truncated = (rlax.n_step_bootstrapped_returns(RW, discount, V[1:], n, decay) for decay in (1.0, lam))
        assert_agrees(prelude.nStepReturns(RW, V[1:], g, n, *flags), whole)
        assert_agrees(prelude.truncatedLambdaReturns(RW, V[1:], g, lam, n, *flags), truncated)


def test_parallel_streams(compiled):
    rw, v2, done = Q[1:], QB[1:], 1.0 * (PI[1:] < 0.1)
    theirs = jax.vmap(rlax.lambda_returns, (1, 1, 1, None), 1)(rw, 0.9 * (1 - done), v2, 0.7)
    assert_agrees(Prelude(compiled).lambdaReturns(rw, v2, 0.9, 0.7, done, 0 * done), theirs)


def test_off_policy_returns(compiled):
    prelude, discount, ratio = Prelude(compiled), 0.9 * (1 - DONE), PI_TAKEN / MU_TAKEN
    known, rest = (RW, (PI * Q).sum(1)[1:], Q_TAKEN[1:]), (0.9, 0.7, DONE, NO_CUT)
    tree = rlax.general_off_policy_returns_from_action_values(Q[1:], A[1:], RW, discount, 0.7 * PI_TAKEN[1:], PI[1:])
    assert_agrees(prelude.treeBackup(*known, PI_TAKEN[1:], *rest), tree)
    assert_agrees(prelude.correctedReturns(*known, 0.7 * PI_TAKEN[1:], 0.9, DONE, NO_CUT), tree)
    errors = rlax.retrace(Q[:-1], Q[1:], A[:-1], A[1:], RW, discount, PI[1:], MU_TAKEN[1:], 0.7, eps=0)
    assert_agrees(prelude.retrace(*known, ratio[1:], *rest), errors + Q_TAKEN[:-1])
    for ceiling in (1.0, 2.0):
        errors = rlax.vtrace(V[:-1], V[1:], RW, discount, ratio[:-1], 0.7, ceiling)
        assert_agrees(prelude.vTrace(RW, V[:-1], V[1:], ratio[:-1], *rest, ceiling), errors + V[:-1])


def forward_errors(name, discount):
    step, exploring = (Q[:-1], A[:-1], RW, discount, Q[1:]), 0.8 * Q.max(1) + 0.2 * Q.mean(1)
    match name:
        case "Traced" | "TrueOnlineSarsa":
            return rlax.sarsa_lambda(*step, A[1:], 0.7)
        case "PengQ":
            return rlax.q_lambda(*step, 0.7)
        case "WatkinsQ":
            return rlax.q_lambda(*step, 0.7 * (Q.argmax(1) == A)[1:])
        case "NStepSarsa" | "NStepExpected":
            following = Q_TAKEN if name == "NStepSarsa" else exploring
            return rlax.n_step_bootstrapped_returns(RW, discount, following[1:], 3) - Q_TAKEN[:-1]
        case "NStepTD":
            return rlax.n_step_bootstrapped_returns(RW, discount, V[1:], 3) - V[:-1]
    return rlax.td_lambda(V[:-1], RW, discount, V[1:], 0.7)


@pytest.mark.parametrize("ending", ["done", "cut"])
@pytest.mark.parametrize("name", MULTI_STEP + PREDICTION + WHOLE_EPISODE)
def test_a_learner_takes_the_forward_views_step_when_no_state_repeats(shipped, name, ending):
    initial, cells = (Q, (S2 - 1, A[:-1])) if name in MULTI_STEP else (V, S2 - 1)
    learner = built(shipped(name), STEPS + 1, ACTIONS, n=3, initial=initial)
    feed(learner, episode(range(STEPS + 1), RW, ending, A), rate=0.5, gamma=0.9, lam=0.7, eps=0.2)
    expected = initial.copy()
    expected[cells] += 0.5 * forward_errors(name, 0.9 * ((S2 < STEPS) | (ending == "cut")))
    assert_agrees(estimates(learner), expected)

"""The greedy policy is played during training, and the training does not notice."""

import gymnasium
import numpy as np
import pytest

import hbc
from hbc.diagnostics import HbcError

RESTLESS = """
model Restless : Environment {
  weight pay : Tensor[3] from 0
  weight span : Real from 3
  def states ≔ 40  def actions ≔ 2  def limit ≔ span
  def begin { span ≔ 3 + floor(9 · uniform()) }
  def start ≔ floor(40 · uniform())
  def step(s: Real, a: Real, t: Real, bonus ≔ 0) ≔ (mod(s + a + t, 40), pay[mod(s, 3)] + bonus, uniform() < 0.1)
  def after { pay ≔ pay + uniform(3) }
}
"""


class Wander(gymnasium.Env):
    """Draws from the global generator too, and its rewards depend on all of its past."""

    observation_space, action_space, steps = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(2), 0

    def action_mask(self, state):
        return np.array([1, state != 2])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        self.steps += 1
        return (
            int(self.np_random.integers(5)),
            self.steps * action + np.random.rand(),
            np.random.rand() < 0.2,
            False,
            {},
        )


class Unique(Wander):
    def __deepcopy__(self, memo):
        raise TypeError("there is one of each")


def assert_unnoticed(learner, env, **options):
    plain, evaluated = (hbc.sweep(learner, env, **options, evaluate_every=every) for every in (None, 3))
    for name in ("returns", "lengths", "greedy"):
        assert getattr(plain, name).tobytes() == getattr(evaluated, name).tobytes(), name
    assert np.isfinite(evaluated.evaluations).all() and plain.evaluations.size == 0
    return evaluated


def test_an_environment_with_weights_is_put_back_in_mid_episode_in_lanes_and_alone(tmp_path):
    (path := tmp_path / "Restless.hb").write_text(RESTLESS, "utf-8")
    options = {"steps": 70, "every": 7, "runs": 9, "params": {"env.bonus": "episode"}}
    together = assert_unnoticed("Sarsa", path, **options, workers=1)
    alone = hbc.sweep("Sarsa", path, **options, workers=64, evaluate_every=6)
    assert together.evaluations.shape == (9, 3) and (together.evaluations[:, 1:2] == alone.evaluations).all()


@pytest.mark.parametrize(
    ("learner", "env", "options"),
    [
        ("SarsaLambda", "MountainCar", {"steps": 350, "every": 50}),
        ("QTable", "Taxi-v4", {"episodes": 7, "runs": 9, "workers": 1}),
        ("QTable", Wander, {"steps": 70, "every": 7, "mask": True}),
        ("QTable", Unique, {"steps": 70, "every": 7, "mask": True}),
    ],
)
def test_the_training_does_not_notice(learner, env, options):
    assert_unnoticed(learner, env, **{"runs": 2, "greedy_episodes": 2} | options)


@pytest.mark.parametrize("runs", [1, 16])
def test_a_measure_that_draws_changes_no_other_number(tmp_path, runs):
    measures = "def probe ≔ uniform()  def probes(s: Real) ≔ uniform(2)  def twin ≔ uniform()"
    (path := tmp_path / "Restless.hb").write_text(RESTLESS.replace("def after", f"{measures}  def after"), "utf-8")
    alone, beside = (
        hbc.sweep("QTable", env=path, episodes=6, evaluate_every=2, runs=runs, workers=1, measures=names)
        for names in (["twin"], ["probes", "probe", "twin"])
    )
    assert np.array_equal(alone.greedy, beside.greedy) and np.array_equal(alone.evaluations, beside.evaluations)
    assert np.array_equal(alone.measures["twin"], beside.measures["twin"])
    assert (beside.measures["probe"] != beside.measures["twin"]).all()


def test_the_users_own_environment_takes_only_the_steps_of_training():
    run = hbc.train("QTable", env := Wander(), steps=70, every=7, mask=True, evaluate_every=2)
    assert env.steps == 70 and run.evaluations.shape == (5,)


def test_an_evaluation_is_the_greedy_return_of_that_time_and_can_rank():
    params = {"eps": [0.001, 0.5], "rate": 0.5, "gamma": 1}
    grid = hbc.sweep("QTable", "Cliff", episodes=300, runs=4, params=params, evaluate_every=50)
    assert grid.evaluations.shape == (2, 4, 6) and (grid.evaluations[..., -1] == -13).all()
    shorter = hbc.sweep("QTable", "Cliff", episodes=100, runs=4, params=params, evaluate_every=50)
    assert (grid.evaluations[..., 1] == shorter.greedy).all()
    assert grid.best() == {"eps": 0.001} and grid.best(highest="greedy") is None
    assert grid.best(highest="evaluation") == {"eps": params["eps"][grid.evaluations.mean(axis=(1, 2)).argmax()]}
    assert (grid.frame().dropna().evaluation == grid.evaluations.ravel()).all()
    assert grid.plot().axes[1].get_lines()[0].get_xdata().tolist() == [50, 100, 150, 200, 250, 300]


def test_a_failure_in_an_evaluation_says_so_and_a_replay_makes_none(tmp_path):
    text = "open Models.QTable model Late : QTable { def plan(episode: Real) ≔ greedyOf(q) · (episode < 25) }"
    (path := tmp_path / "Late.hb").write_text(text, "utf-8")
    with pytest.raises(HbcError, match="in the evaluation after record 30: `plan` must give"):
        hbc.train(path, "Cliff", episodes=50, evaluate_every=10, greedy_episodes=2)
    assert hbc.replay(path, "Cliff", episodes=50, evaluate_every=10, first=-1).steps["episode"] == [49]


def test_a_run_diverges_when_it_would_have():
    options = {"episodes": 300, "runs": 4, "params": {"rate": 40, "eps": 0.5}}
    plain, evaluated = (hbc.sweep("QTable", "Cliff", **options, evaluate_every=every) for every in (None, 1))
    assert evaluated.diverged.all() and plain.returns.tobytes() == evaluated.returns.tobytes()


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("TDLambda", {}, "TDLambda has no `plan`"),
        ("QTable", {"greedy_episodes": 0}, "cannot be 0"),
        ("QTable", {"every": 5}, "counts records, and a run has only 2, of 5 episodes each"),
    ],
)
def test_an_evaluation_that_cannot_happen_is_refused(learner, options, message):
    with pytest.raises(HbcError, match=message):
        hbc.train(learner, "Cliff", episodes=10, evaluate_every=5, **options)


def test_greedy_episodes_meet_a_changing_task_as_training_left_it(tmp_path):
    (env := tmp_path / "Clock.hb").write_text("""model Clock : Environment {
      def states ≔ 2  def actions ≔ 2  def start ≔ 0
      def step(s: Real, a: Real, t: Real, episode: Real) ≔ (1 − s, t + 1000 · episode, s)
    }""")
    run = hbc.train("QTable", env, episodes=6, evaluate_every=3)
    assert run.evaluations.tolist() == [6 + 7 + 2 * 3000, 12 + 13 + 2 * 6000] and run.greedy == run.evaluations[-1]

"""Training kernels, step for step against the oracle and the generated classes. long_run.py runs many more pairs."""

from collections import Counter
from inspect import signature
from pathlib import Path

import kernel_judging
import numpy as np
import pytest
from kernel_judging import Study
from long_run import seeded_pair
from pair_judging import pair_fault
from random_environments import NOISE

import hbc
from hbc.check.names import python_name
from hbc.files import locate
from hbc.syntax import parse_file, parse_text, tree

ROOT, RING = Path(__file__).parents[2], Path(__file__).with_name("Ring.hb")
SETTINGS = {"rate": [0.1, 0.4], "eps": [0.3, 0.8], "gamma": 0.9, "lam": 0.7, "planning": 1, "initial": 0.5}
SETTINGS |= {"tilings": 2, "side": 1, "ridge": [0.5, 2]}
# The first has no `train`. The ring has no vector actions, so test_feature_tasks.py follows the others.
LEFT_OUT = ("LinearValue", "TracedActorCritic", "GaussianActorCritic")
# Nor can the literal loop repeat this one's actions, which are draws from a continuum.
LEFT_OUT += ("GaussianPPO",)
SETTINGS |= {"hidden": 2, "capacity": 4, "batch": 1, "warmup": 2, "period": 2, "refresh": 5}
SETTINGS |= {"horizon": 4, "batches": 1, "epochs": 2}
# No let shows the steps that this one replays, so only its real steps can be followed.
OWN = {"DynaQPlus": {"planning": 0}}
RINGS = {"BetaThompson": "PayingRing", "RTDP": "ExactRing", "TrajectorySampling": "ExactRing"}
# One of each kind: in lanes, with a trace, a ring, a model, tiles, dense products, and a whole episode.
OPTIMISED = ("QTable", "Traced", "NStepSarsa", "DynaQ", "TileSarsa", "LSTD", "Reinforce")


def lineage(path, name=None):
    """The model of that name, or that is named like its file, and then its parents."""
    found = {node.name.name: node for node in parse_file(path).declarations if isinstance(node, tree.Model)}
    model = found.get(name or path.stem)
    if model is None or model.parent.name in ("Learner", "Environment"):
        return [model] if model else []
    parent = model.parent.name
    return [model, *lineage(path if parent in found else locate(parent), parent)]


def learners():
    paths = sorted([*ROOT.glob("models/**/*.hb"), *ROOT.glob("examples/learners/*.hb")])
    paths = [path for path in paths if path.stem not in LEFT_OUT]
    return [path for path in paths if (models := lineage(path)) and models[-1].parent.name == "Learner"]


class NetworkStudy(Study):
    """First weights are draws, so the kernel and the literal loop both start from those of one instance."""

    def first(self, settings):
        made = getattr(self.modules[self.models[0][0]][1], self.models[0][1])
        known = settings | {"features": 5, "actions": 3}
        return made(**{name: known[name] for name in signature(made).parameters if name in known}, rng=0)

    def call(self, function, params, **more):
        return super().call(function, params, start=self.first(params), **more)

    def twins(self, settings):
        learner, world = super().twins(settings)
        first = self.first(settings)
        learner.assign({name: getattr(first, python_name(name)) for name in learner.weights})
        return learner, world


class PlanningStudy(Study):
    """The ring's exact model is written out here: a step either slips or does not."""

    def twins(self, settings):
        s, a, slips = np.indices((5, 3, 2))
        s2 = (s + np.where(slips, 0, a) - 1) % 5
        model = {"chances": np.where(slips, 0.25, 0.75), "successors": s2, "rewards": (s2 == 3) - a / 4}
        return super().twins(settings | model | {"endings": s2 == 3})


def study(path, **more):
    models = lineage(path)
    members = {member.name.name: member for model in reversed(models) for member in model.members}
    called = [members[name] for name in ("act", "train", "finish") if name in members]
    made = next(model for model in models if model.params)
    taken = {param.name for node in [made, *called] for param in node.params}
    params = {name: value for name, value in SETTINGS.items() if name in taken} | OWN.get(path.stem, {})
    kind = NetworkStudy if path.parent.name == "networks" else PlanningStudy if "chances" in taken else Study
    ring = RINGS.get(path.stem, "MaskedRing" if "mask" in taken else "Ring")
    return kind((path, path.stem), (RING, ring), params, {"episodes": 6, "greedy_episodes": 2}, NOISE, **more)


@pytest.mark.parametrize(
    "path",
    [pytest.param(path, marks=pytest.mark.optimised if path.stem in OPTIMISED else ()) for path in learners()],
    ids=lambda path: path.stem,
)
def test_a_shipped_learners_kernel_agrees_with_the_literal_loop(path):
    tally = Counter()
    fault = study(path, tally=tally).fault()
    assert fault is None, "\n".join(fault)
    assert tally["followed, finished"] == 3


@pytest.mark.optimised
@pytest.mark.parametrize("first", range(8, 23, 5))
def test_seeded_pairs_agree_with_the_literal_loop_and_few_runs_are_left_open(first):
    tally = Counter()
    for seed in range(first, first + 5):
        fault = pair_fault(pair := seeded_pair(seed), tally)
        assert fault is None, f"seed {seed}: {pair.report(fault)}"
    assert sum(tally[f"followed, {status}"] for status in ("finished", "failed", "diverged")) >= 12


def test_those_seeds_have_each_source_and_vector_actions_and_gradients():
    pairs = list(map(seeded_pair, range(8, 23)))
    kinds = {(pair.source, pair.steered) for pair in pairs}
    assert kinds >= {("model", False), ("model", True), ("Gymnasium", True), ("log", False)}
    assert any("∂" in pair.text() for pair in pairs)


@pytest.mark.parametrize(
    ("seed", "written", "meant", "kind"),
    [(4, "3 · tanh(", "2 · tanh(", "`act` cannot give that"), (3, "let delta ≔ ", "let delta ≔ 1 + ", "wrong let")],
    ids=["vector actions", "log"],
)
def test_a_fault_is_found_in_another_kind_of_pair(monkeypatch, seed, written, meant, kind):
    pair = seeded_pair(seed)
    monkeypatch.setattr(kernel_judging, "parse_file", lambda path: parse_text(pair.text().replace(written, meant)))
    assert pair_fault(pair).kind == kind


SOUND = """
open Prelude.Policies
model Agent(states, actions) : Learner {
  weight q : Tensor[states, actions] from 0
  def act(s: Real) ≔ (range(actions) ≠ s) · (1 + 9 · (range(actions) = 2))
  def train(s: Real, a: Real, rw: Real, cut: Real, t: Real, rate ≔ 0.5) {
    let delta ≔ rw + cut − q[s, a]
    q ≔ put(q, s, a, q[s, a] + require(t < 150 / rate, "planted", rate) · delta)
  }
  def size ≔ sum(q²)
}
model World : Environment {
  def states ≔ 3
  def actions ≔ 3
  def limit ≔ 4
  def start ≔ 0
  def step(s: Real, a: Real) ≔ (mod(a + (uniform() < 0.5), 3), s, 0)
}
"""


def planted(folder, text):
    path = folder / "Pair.hb"
    path.write_text(text, encoding="utf-8")
    options = {"steps": 160, "every": 40, "measures": ["size"]}
    return Study((path, "Agent"), (path, "World"), {"rate": [0.5, 1]}, options)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return planted(tmp_path_factory.mktemp("sound"), SOUND)


def test_the_pair_in_which_faults_are_planted_has_none(sound):
    assert sound.fault() is None and sound.tally["followed, failed"] and sound.tally["followed, finished"]


@pytest.mark.parametrize(
    ("written", "meant", "kind"),
    [
        ("rw + cut", "rw", "wrong let"),
        ("· delta)", "· delta · (1 + 1e-6 · (t = 159)))", "wrong records"),
        ("sum(q²)", "sum(q)", "wrong records"),
        ("a + (uniform() < 0.5)", "a", "`step` cannot give that"),
        ("start ≔ 0", "start ≔ 1", "`start` cannot give that"),
        ("limit ≔ 4", "limit ≔ 5", "wrong `cut`"),
        ("(range(actions) ≠ s)", "(range(actions) > 0)", "an action without a chance"),
        ("1 + 9 ·", "1 + 0.5 ·", "the actions do not follow `act`"),
        ("t < 150", "t < 149", "not refused"),
        ("t < 150", "t < 151", "wrongly refused"),
    ],
)
def test_a_kernel_that_does_other_than_its_source_says_is_found(sound, tmp_path, written, meant, kind):
    """The kernel is that of the sound pair, while the oracle and the classes read another text."""
    judged = planted(tmp_path, SOUND.replace(written, meant))
    judged.call = sound.call
    assert judged.fault().kind == kind


@pytest.mark.parametrize(("chance", "kind"), [("1", None), ("2", "wrongly refused")])
def test_a_refusal_that_a_draw_decides_must_be_possible(tmp_path, chance, kind):
    text = SOUND.replace("let delta ≔", "let coin ≔ uniform() < 0.5\n    let delta ≔ [0, 1][coin] +")
    text = text.replace("t < 150 / rate", "(t < 150 / rate) + (coin ≠ 1)")
    (tmp_path / "meant").mkdir()
    judged = planted(tmp_path / "meant", text.replace("coin ≠ 1", f"coin ≠ {chance}"))
    judged.call = planted(tmp_path, text).call
    assert getattr(judged.fault(), "kind", None) == kind


@pytest.mark.parametrize(
    ("function", "changed", "kind"),
    [("train", {"run": 1}, "a run differs alone"), ("sweep", {"workers": 2}, "a run differs on two workers")],
)
def test_a_run_that_depends_on_how_it_is_made_is_found(sound, monkeypatch, function, changed, kind):
    real = getattr(hbc, function)

    def faulty(*models, **options):
        return real(*models, **options, seed=int(changed.items() <= options.items()))

    monkeypatch.setattr(hbc, function, faulty, raising=False)
    assert sound.fault().kind == kind

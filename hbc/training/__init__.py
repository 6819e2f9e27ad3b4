"""Training: a learner, an environment and the episode loop as one native kernel, and what is built on it."""

from hbc.training.api import replay, sweep, train
from hbc.training.replays import Replay
from hbc.training.results import Run, Sweep
from hbc.training.solver import Solution, solve

__all__ = ["Replay", "Run", "Solution", "Sweep", "replay", "solve", "sweep", "train"]

"""Judges a pair, whose environment reaches the kernel as a model, through Gymnasium, or as a log."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium
import numpy as np
from episodes import Episodes
from gymnasium.spaces import Box, Discrete
from kernel_judging import Study
from vector_states import DIMENSIONS

_LOGGED_EPISODES, _LONGEST = 3, 9


class Stepping(gymnasium.Env):
    """An environment's generated class, as a Gymnasium environment."""

    def __init__(self, kind, **settings):
        self.kind, self.settings, self.world = kind, settings, kind(**settings)
        self.limit = self.call("limit", np.inf)
        states, actions = self.call("states", 0), self.call("actions", 0)
        self.observation_space = Discrete(int(states)) if states else Box(-np.inf, np.inf, (DIMENSIONS,), float)
        self.action_space = (
            Discrete(int(actions)) if actions else Box(self.world.action_low(), self.world.action_high(), dtype=float)
        )

    def call(self, name, otherwise=None, **values):
        if not hasattr(self.world, name):
            return otherwise
        method = getattr(self.world, name)
        return method(**{key: value for key, value in values.items() if key in method.__annotations__})

    def arrive(self, s):
        self.s = s if np.ndim(s) else int(s)
        return self.s

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.world, self.now = self.kind(**self.settings, rng=seed), {"t": 0, "episode": -1}
        self.now["episode"] += 1
        self.age = 0
        self.call("begin", **self.now)
        return self.arrive(self.call("start", **self.now)), {}

    def step(self, a):
        values = self.now | {"s": self.s, "a": a}
        s2, rw, done = self.call("step", **values)
        self.age += 1
        self.now["t"] += 1
        cut = self.age >= self.limit and not done
        self.call("after", **values, s2=s2, rw=rw, done=int(done != 0), cut=int(cut))
        return self.arrive(s2), rw, done != 0, cut, {}


class GymnasiumStudy(Study):
    @property
    def world_class(self):
        path, name = self.models[1]
        return getattr(self.modules[path][1], name)

    @cached_property
    def source(self):
        kind = self.world_class
        return {"env": lambda **settings: Stepping(kind, **settings)}

    def loop(self, models):
        """The environment truncates its own episodes, so the trainer knows of no limit."""
        episodes = super().loop(models)
        episodes.longest = self.options.get("max_steps", np.inf)
        return episodes


class LogStudy(GymnasiumStudy):
    """The log is of a few episodes in which the actions are random."""

    @cached_property
    def log(self):
        env, chance, rows = Stepping(self.world_class), np.random.default_rng(self.options["seed"]), []
        for episode in range(_LOGGED_EPISODES):
            s, a = env.reset(seed=None if episode else self.options["seed"])[0], chance.integers(env.action_space.n)
            for age in range(1, _LONGEST + 1):
                s2, rw, done, cut, _ = env.step(a)
                a2, cut = 0 if done else chance.integers(env.action_space.n), cut or age == _LONGEST and not done
                rows.append({"s": s, "a": a, "rw": rw, "s2": s2, "a2": a2, "done": int(done), "cut": int(cut)})
                if done or cut:
                    break
                s, a = s2, a2
        return rows

    @cached_property
    def source(self):
        return {"data": {name: np.array([row[name] for row in self.log]) for name in self.log[0]}}

    @cached_property
    def sizes(self):
        """A log alone gives only the least that fit."""
        world = self.world_class()
        return {name: getattr(world, name)() for name in ("states", "actions") if hasattr(world, name)}

    def call(self, function, params, **more):
        return super().call(function, self.sizes | params, **more)

    def loop(self, models):
        return _Logged(*models, self.options, self.log)


class _Logged(Episodes):
    def __init__(self, learner, env, options, log):
        super().__init__(learner, env, options, noise=0)
        self.log = log

    @property
    def spent(self):
        return self.t == self.options["passes"] * len(self.log)

    def transition(self, row):
        now = {"t": self.t, "episode": self.episode}
        if not self.past:
            self.learner.update("begin", now)
        self.take_weights(row)
        step = now | self.log[self.t % len(self.log)]
        return step | self.observed("x", step) | self.observed("x2", {"s": step["s2"]})


_STUDIES = {"model": Study, "Gymnasium": GymnasiumStudy, "log": LogStudy}


def pair_fault(pair, tally=None):
    with TemporaryDirectory() as folder:
        path = Path(folder, "Pair.hb")
        path.write_text(pair.text(), encoding="utf-8")
        options = pair.options | {"measures": pair.measures}
        parts = (path, "Agent"), (path, "World"), pair.params, options, pair.noise, tally
        study = _STUDIES[pair.source](*parts)
        study.tally.update([f"source {pair.source}", *(["with vector actions"] if pair.steered else [])])
        fault = study.fault()
        # A sweep raises the error that all runs of a Gymnasium task meet. As a model, the task is held to the oracle.
        if fault and pair.source == "Gymnasium" and fault.kind == "training: ValueError in generated code":
            return Study(*parts).fault()
        return fault

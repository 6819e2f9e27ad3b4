"""The loop of docs/episodes.md, written literally. Wherever chance decides, it follows a row of a kernel's replay."""

import numpy as np
from oracle_values import Refused
from twins import TRIES, Disagreement, close
from vector_states import DIMENSIONS

_SHOWN = ("s", "a", "rw", "s2", "a2", "done", "cut")
STEP_VALUES = (*_SHOWN, "x", "x2")
# A replay's other columns are lets.
COLUMNS = ("t", "episode", *_SHOWN)


def features_of(env, values):
    if env.has("observe"):
        return env.call("observe", values)
    return np.eye(int(env.call("states", {})))[values["s"]] if env.has("states") else values["s"]


def sizes_of(env):
    """What an environment gives to a learner's constructor."""
    sizes = {name: int(env.call(name, {})) for name in ("states", "actions") if env.has(name)}
    s = 0 if env.has("states") else np.zeros(DIMENSIONS)
    sizes["features"] = len(features_of(env, {"s": s, "t": 0, "episode": 0}))
    is_one_hot = env.has("states") and not env.has("observe")
    for name, unstated in zip(("low", "high"), (0, 1) if is_one_hot else (-np.inf, np.inf)):
        sizes[name] = np.full(sizes["features"], env.call(name, {}) if env.has(name) else unstated)
    if env.has("actionLow"):
        sizes["controls"] = len(env.call("actionLow", {}))
    if env.has("mask"):
        sizes["mask"] = env.call("mask", {})
    return sizes


class Episodes:
    """`records` has a row for each record closed: its return, its length and the measures.

    `noise` is how far a draw that cannot be repeated may move a reward. `odds` are the log likelihood ratios of the
    actions, for a flatter and for a sharper policy than `act`'s against `act`'s own.
    """

    def __init__(self, learner, env, options, noise):
        self.learner, self.env, self.options, self.noise = learner, env, options, noise
        self.measures = options.get("measures", [])
        takers = [learner.params(name) for name in ("train", "finish", "act")]
        takers += [self.owner(name)[0].params(name) for name in self.measures]
        self.taken = {param.name for params in takers for param in params}
        self.limit = env.call("limit", {}) if env.has("limit") else np.inf
        self.longest = options.get("max_steps", np.inf) if self.limit == np.inf else np.inf
        self.states, self.actions = learner.settings.get("states"), learner.settings.get("actions")
        self.bounds = [env.call(name, {}) for name in ("actionLow", "actionHigh") if env.has(name)]
        self.mask = learner.settings.get("mask")
        self.t, self.episode, self.past, self.open, self.records = 0, 0, [], [], []
        self.early = {}
        self.odds, self.chance = np.zeros(2), np.random.default_rng(0)

    @property
    def spent(self):
        return self.t == self.options.get("steps") or self.episode == self.options.get("episodes")

    def follow(self, row):
        step = self.transition(row)
        for name in COLUMNS:
            if name in row and not np.array_equal(row[name], step.get(name)):
                raise Disagreement(f"wrong `{name}`", f"expected {step}")
        self.learn(step, {name.removeprefix("let."): value for name, value in row.items() if name not in COLUMNS})

    def can_fail(self, wanted):
        """Whether the next step can be refused before `train`, with a `wanted` refusal."""
        before = [(model, model.weights) for model in (self.learner, self.env)]
        self.learner.both = self.env.both = False
        for _ in range(TRIES):
            try:
                self.transition({})
            except Refused as refusal:
                if wanted(refusal):
                    return True
            for model, weights in before:
                model.assign(weights)
        return False

    # Up to `train`. With an empty row, chance decides.

    def transition(self, row):
        now = {"t": self.t, "episode": self.episode}
        if self.past:
            last = self.past[-1]
            step = now | {name: last[f"{name}2"] for name in "sax" if f"{name}2" in last}
        else:
            self.env.update("begin", now)
            self.learner.update("begin", now)
            step = now | {"s": self.state(self.drawn("start", now, row, ["s"])[0])}
            step |= self.observed("x", step)
        self.take_weights(row)
        if "a" not in step:
            step["a"] = self.action(step, row.get("a"))
        clipped = {"a": np.clip(step["a"], *self.bounds)} if self.bounds else {}
        s2, rw, done = self.drawn("step", step | clipped, row, ["s2", "rw", "done"])
        if not np.isfinite(rw):
            raise Refused("the reward is not finite")
        step |= {"s2": self.state(s2), "rw": rw, "done": int(done != 0)}
        step["cut"] = int(len(self.past) + 1 >= self.limit and not done)
        self.early = {name: self.measure(name, step, stepwise=True) for name in self.measures if self.is_early(name)}
        self.env.update("after", step | clipped)
        ahead = now | {"s": step["s2"], "t": self.t + 1}
        step |= self.observed("x2", ahead)
        if "a2" in self.taken:
            step["a2"] = 0 * step["a"] if done else self.action(ahead | {"x": step.get("x2")}, row.get("a2"))
        return step

    def drawn(self, name, values, row, columns):
        def parts(results):
            return results if isinstance(results, list) else [results]

        if not row:
            return parts(self.env.call(name, values))
        shown = [row[column] for column in columns]

        def allowed(results):
            return not isinstance(results, Refused) and all(
                close(
                    came,
                    float(np.squeeze(result) != 0) if column == "done" else result,
                    1e-12 + self.noise * (column == "rw"),
                )
                for column, came, result in zip(columns, shown, results)
            )

        if not allowed(results := parts(self.env.call(name, values, allowed, 2 * self.noise))):
            raise Disagreement(f"`{name}` cannot give that", f"one thing that it gives is {results}")
        return shown

    def state(self, s):
        if self.states is None:
            if not np.isfinite(s).all():
                raise Refused(f"{s} is not finite")
            return s
        if s not in range(self.states):
            raise Refused(f"{s} is not a state")
        return int(s)

    def observed(self, name, values):
        return {name: features_of(self.env, values)} if self.taken & {"x", "x2"} else {}

    def take_weights(self, row):
        """A `let wasq ≔ q` shows the kernel's own weight. Going on from it keeps rounding from adding up."""
        for name, expected in self.learner.weights.items():
            came = row.get(f"was{name}", np.nan)
            if not np.isnan(came).all():
                if not close(came, expected, self.learner.tolerance):
                    raise Disagreement("wrong weight", f"`{name}` came {came}\nexpected {expected}")
                self.learner.assign({name: came})

    def vector_action(self, values, shown):
        def possible(results):
            return (
                shown is None or not isinstance(results, Refused) and close(shown, results[0], self.learner.tolerance)
            )

        if not self.learner.has("act"):
            a = self.chance.uniform(*self.bounds) if shown is None else shown
            if not ((self.bounds[0] <= a) & (a <= self.bounds[1])).all():
                raise Disagreement("a random action out of bounds", str(a))
            return a
        if not possible([a := self.learner.call("act", values, possible)]):
            raise Disagreement("`act` cannot give that", f"one thing that it gives is {a}")
        if not np.isfinite(a).all():
            raise Refused(f"{a} is not finite")
        return a if shown is None else shown

    def action(self, values, shown):
        if self.bounds:
            return self.vector_action(values, shown)

        def possible(results):
            return shown is None or not isinstance(results, Refused) and results[0].ravel()[shown] > 0

        legal = np.ones(self.actions, bool) if self.mask is None else self.mask[values["s"]] != 0
        draws = self.learner.oracle.draws
        if shown is not None and shown not in range(len(legal)):
            raise Disagreement("no such action", str(shown))
        if self.learner.has("act"):
            weights = np.ravel(self.learner.call("act", values, possible))
        elif self.learner.has("pick"):
            picked = self.learner.call("pick", values, lambda results: shown is None or results == [shown])
            weights = 1.0 * (np.arange(self.actions) == picked)
        else:
            weights = 1.0 * legal
        if not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
            raise Refused("`act` gives no probabilities")
        a = self.chance.choice(np.flatnonzero(weights)) if shown is None else shown
        if not weights[a] > 0:
            raise Disagreement("an action without a chance", f"action {a} of {weights}")
        if not legal[a]:
            raise Refused("an illegal action")
        if shown is not None and self.learner.oracle.draws == draws:
            chances = weights / weights.sum()
            rivals = [(chances > 0) / np.count_nonzero(chances), chances**2 / (chances**2).sum()]
            self.odds += np.log((np.array(rivals)[:, a] / chances[a] + 0.01) / 1.01)
        return int(a)

    # From `train` on

    def learn(self, step, lets):
        late = {name: self.measure(name, step, stepwise=True) for name in self.measures if name not in self.early}
        self.open.append([step["rw"], 1, *map((self.early | late).get, self.measures)])
        oracle = self.learner.oracle
        oracle.noted, oracle.lets = lets, {}
        self.learner.update("train", step)
        if oracle.noted_a_refusal:
            raise Disagreement("wrongly refused", "the replay shows no lets, as when `train` fails")
        if set(lets) != set(oracle.lets):
            raise Disagreement("other lets", f"expected {list(oracle.lets)}")
        for name, expected in oracle.lets.items():
            if not close(lets[name], expected, self.learner.tolerance):
                raise Disagreement("wrong let", f"`{name}` came {lets[name]}\nexpected {expected}")
        self.t += 1
        self.past.append(step)
        over = step["done"] or step["cut"]
        if over:
            self.finish()
        steps = self.options.get("steps")
        if (self.t % self.options["every"] == 0 or self.t == steps) if steps else over:
            self.close_record()
        if over:
            self.episode, self.past = self.episode + 1, []
        elif len(self.past) >= self.longest:
            raise Refused("the episode does not end")

    def finish(self):
        values = {"t": self.t, "episode": self.episode}
        for param in self.learner.params("finish"):
            if param.name in STEP_VALUES:
                whole = np.array([step[param.name] for step in self.past])
                values[param.name] = whole[-1] if param.type and len(param.type.axes) < whole.ndim else whole
        self.learner.update("finish", values)

    def close_record(self):
        total, length, *sums = np.sum(self.open, axis=0)
        now = {"t": self.t, "episode": self.episode}
        ends = [self.measure(name, now, stepwise=False) for name in self.measures]
        self.records.append([total, length, *(part / length + end for part, end in zip(sums, ends))])
        self.open = []

    def owner(self, name):
        """The model that has a measure, and the other one."""
        return (self.learner, self.env) if self.learner.has(name) else (self.env, self.learner)

    def is_early(self, name):
        return not any(param.name in ("x2", "a2") for param in self.owner(name)[0].params(name))

    def measure(self, name, values, stepwise):
        """Its value if it is of that kind, else 0."""
        model, other = self.owner(name)
        params = [param.name for param in model.params(name)]
        if stepwise != any(param in STEP_VALUES for param in params):
            return 0
        return model.call(name, values | {param: other.call(param, values) for param in params if other.has(param)})

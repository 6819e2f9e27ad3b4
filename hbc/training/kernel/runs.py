"""One run in three parts: what starts it, the turn that is repeated, and what concludes it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from hbc.check.protocol import ACTION_BOUNDS, BOUNDS, OUTCOMES, SIZES, SOLVED
from hbc.loops.expressions import YES, Expression, Variable, greatest, integer, least, operation
from hbc.loops.statements import Body, Break, Effect
from hbc.training.kernel import exact
from hbc.training.kernel.actions import guesses_for
from hbc.training.kernel.binding import Binding
from hbc.training.kernel.calls import DETAILS, Value
from hbc.training.kernel.divergence import Watch
from hbc.training.kernel.episodes import Greedy, Training
from hbc.training.kernel.evaluations import Evaluations
from hbc.training.kernel.observations import Observations
from hbc.training.kernel.records import Records
from hbc.training.kernel.rings import list_rings
from hbc.training.kernel.schedules import Schedule
from hbc.training.kernel.state import STOPPED, Parameters, Run
from hbc.training.kernel.traces import keep_traces
from hbc.training.kernel.vectors import receive
from hbc.training.kernel.worlds import WORLDS, World
from hbc.training.running.work import Form, Outcome, Request, Status

# A failure leaves the block that has this label.
ATTEMPT = "attempt"


class Parts(NamedTuple):
    """`before` runs once, and `claimed` holds the job when a run starts. `start` and `turn` may fail.

    `sizes` are the variables whose values may be compiled in, by name.
    """

    before: Body
    start: Body
    turn: Body
    conclusion: Body
    given: Parameters
    claimed: Variable
    verdict: Variable
    details: tuple[Variable, ...]
    sizes: dict[str, Variable]
    has_lazy_traces: bool


def stopping(given: Parameters) -> Expression:
    return operation("peek", given.array("stop"), integer(0)).differs(0)


def parts_of(binding: Binding, form: Form) -> Parts:
    return _Writer(Run(binding, form)).parts()


class _Writer:
    world: World
    seen: Observations
    guesses: Variable
    records: Records
    watch: Watch
    training: Training
    evaluations: Evaluations | None

    def __init__(self, run: Run) -> None:
        self.run, self.code, self.given = run, run.code, run.given
        self.claimed, self.made = Variable("claimed", "int"), Variable("made", "bool")
        self.details = tuple(Variable("detail", "real") for _ in range(DETAILS))

    def parts(self) -> Parts:
        def written(write: Callable[[], None]) -> Body:
            with self.code.apart() as body:
                write()
            return body

        before, start = written(self.before), written(self.start)
        turn, conclusion = written(lambda: self.turn(start)), written(self.conclude)
        run, start = self.run, [*start, *self.code.stages.at_start]
        sizes = {name: x for name, x in run.settings.items() if run.binding.settings[name].whole} | self.world.sizes
        return Parts(
            before,
            start,
            turn,
            conclusion,
            self.given,
            self.claimed,
            run.verdict,
            self.details,
            sizes,
            bool(self.code.lazy),
        )

    def before(self) -> None:
        self.world, self.guesses = WORLDS[self.run.binding.kind](self.run), guesses_for(self.run)
        self.run.schedules = {name: Schedule(self.run, name, text) for name, text in self.run.form.formulas}

    def start(self) -> None:
        run, code, given = self.run, self.code, self.given
        code.set(run.job, self.claimed)
        for variable in (run.verdict, self.made, *self.details):
            code.set(variable, 0)
        code.set(run.t, given.budget["first_t"])
        code.set(run.episode, given.budget["first_episode"])
        self.records = Records(run)
        for position, key in enumerate((run.env_key, run.learner_key, run.spare_key)):
            code.set(key, run.stream(position))
        for position, setting in enumerate(run.settings.values()):
            code.set(
                setting, given.array("settings", "real")[given.array("cell_of")[run.job] * len(run.settings) + position]
            )
        for schedule in run.schedules.values():
            schedule.start()
        self.world.construct()
        self.seen = Observations(run)
        if not run.supplied.isdisjoint(BOUNDS):
            self.world.bound_features()
            if run.form.restoring:
                self.restore_bounds()
        for name in sorted(run.supplied.intersection(SOLVED)):
            run.values[name] = Value(given.array(name, "real"), (run.size("states"),))
        if not run.supplied.isdisjoint(OUTCOMES):
            exact.supply(run)
        run.construct("learner.new", run.learner_key)
        if run.form.restoring:
            self.restore()
        else:
            list_rings(run)
        self.watch = Watch(run)
        keep_traces(run)
        code.set(self.made, YES)
        self.training = Training(run, self.world, self.seen, self.guesses, self.records, self.watch, self.details[0])
        self.records.make_room()
        self.evaluations = Evaluations(run, self.records.done, self.watch) if run.form.evaluating else None

    def restore_bounds(self) -> None:
        """A saved learner keeps the bounds that it was made with, since its weights mean nothing under others."""
        for name in BOUNDS:
            saved = Value(self.given.array(f"saved_{name}", "real"), (self.given.cells(f"saved_{name}"),))
            message = (
                f"the saved learner does not fit: its `{name}` has {{0:.0f}} entries where this run needs {{1:.0f}}."
            )
            with self.code.when(saved.cells > 0, "seldom"):
                receive(self.code, self.run.values[name], saved, message)

    def turn(self, start: Body) -> None:
        run, stages = self.run, self.code.stages
        instances = run.instances.values()
        given = [*(x for instance in instances for x in instance.constants.values()), *map(run.values.get, SIZES)]
        # The learner's `mask` may be a weight of the environment.
        weights = {weight.held for instance in instances for weight in instance.weights.values()}
        stages.steady(
            x for value in filter(None, given) for x in (value.held, *(value.sizes or ())) if x not in weights
        )
        stages.steady(run.settings.values())
        self.seen.stage()
        self.training.turn()
        stages.stop_observing()
        if self.evaluations:
            self.evaluations.when_due(self.can_play, lambda: self.play(run.episode), start)

    def restore(self) -> None:
        """Takes the weights of a saved learner."""
        code, weights = self.code, self.run.instances["learner"].weights
        saved, saved_sizes = self.given.array("saved", "real"), self.given.array("saved_sizes")
        sizes = [(name, size) for name, weight in weights.items() for size in weight.sizes or ()]
        for position, (name, size) in enumerate(sizes):
            message = f"its `{name}` has an axis of {{0:.0f}} where this run needs {{1:.0f}}."
            code.require_equal(saved_sizes[position], size, f"the saved learner does not fit: {message}")
        copied = integer(0)
        for weight in weights.values():
            if isinstance(weight.held, Variable) and weight.held.form == "number":
                code.set(weight.held, saved[copied])
            else:
                with code.counting(weight.cells) as cell:
                    code.store(weight.held, cell, saved[copied + cell])
            copied = code.let("copied", copied + weight.cells)
        if self.run.binding.masked:
            self.check_saved_mask()

    def check_saved_mask(self) -> None:
        """One that only gave the weights their first values has left marks in them, which no new mask undoes."""
        code, mask, saved = self.code, self.run.values["mask"], self.given.array("saved_mask", "real")
        message = (
            "the saved learner's `mask` forbids action {0:.0f} in state {1:.0f}, which this task allows, and its "
            "weights would keep it so. Start without --from."
        )
        with code.counting(least(self.given.cells("saved_mask"), mask.cells)) as cell:
            place = (operation(op, cell, self.run.size("actions")) for op in ("mod", "quotient"))
            code.require(saved[cell].differs(0) | mask.held[cell].equals(0), message, *place)

    def conclude(self) -> None:
        """Leaves the job pending unless its verdict is above that."""
        run, code, verdict = self.run, self.code, self.run.verdict
        run.report(Outcome.STEPS, run.t - self.given.budget["first_t"])
        code.store(self.given.array("progress"), 0, 0)
        # The record that a run was found diverged in is lost with those that follow.
        ended = verdict.equals(Status.FINISHED) | verdict.equals(Status.DIVERGED)
        sound = code.variable("sound", greatest(self.records.done - integer(ended), 0))
        with code.when(self.made & (verdict > Status.PENDING)):
            self.watch.look(self.details[0])
        with code.when(verdict >= Status.DIVERGED, "seldom"):
            self.records.blank(sound)
        with code.when(verdict.equals(Status.FINISHED)), code.block(ATTEMPT):
            if not run.in_lanes:
                with code.when(self.given.budget["keeps_weights"] > 0):
                    self.hand_over()
            if run.has("learner.plan") and not run.form.noting:
                with code.when((self.given.budget["greedy_episodes"] > 0) & self.can_play()):
                    code.set(run.spare_key, run.spare_stream(0))
                    for column, value in self.play(run.episode + 1).items():
                        run.report(column, value)
        with code.when(verdict >= Status.DIVERGED, "seldom"):
            for position, detail in enumerate(self.details, 1):
                run.report(position, detail)
        with code.when(verdict > Status.PENDING):
            code.emit(Effect(operation("bump", self.given.array("status"), run.job, verdict)))

    def hand_over(self) -> None:
        run = self.run
        sizes = map(run.size, ("states", "actions", "features", "controls"))
        run.send(Request.WEIGHT, *sizes, run.t, run.episode + 1)
        for name in ("mask", *BOUNDS, *ACTION_BOUNDS, *OUTCOMES):
            if run.binding.masked if name == "mask" else name in run.supplied:
                run.send_value(Request.WEIGHT, run.values[name])
            else:
                run.send(Request.WEIGHT)
        for weight in run.instances["learner"].weights.values():
            run.send_value(Request.WEIGHT, self.code.plain(weight))

    def can_play(self) -> Expression:
        """A `value(x)` may be a vector of something other than the actions' values."""
        run, plan = self.run, self.run.bound("learner.plan")
        return run.length(plan.arguments["q"]).equals(run.size("actions")) if plan.role == "trainer" else YES

    def play(self, episode: Expression) -> dict[Outcome, Expression]:
        code, greedy = self.code, Greedy(self.run, self.world, self.seen, self.guesses, episode)
        with code.repeating():
            greedy.turn()
            with code.when(self.run.verdict.differs(Status.PENDING)):
                code.emit(Break())
            with code.when(stopping(self.given)):
                code.emit(STOPPED)
        return {**greedy.sums, Outcome.GREEDY_HORIZON: greedy.horizon}

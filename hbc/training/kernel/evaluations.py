"""Plays the greedy policy in the middle of a run, and then puts back all that the play changed."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from hbc.loops.expressions import Expression, Variable, integer, real
from hbc.loops.statements import Allocate, Body, Store, Swap, expressions, statements, written
from hbc.training.kernel.calls import Value
from hbc.training.kernel.divergence import Watch
from hbc.training.kernel.state import Run
from hbc.training.kernel.vectors import copy
from hbc.training.running.work import Outcome, Request, Status


class Evaluations:
    """Made as a run starts. The greedy episodes that follow the run serve as the evaluation after its last record."""

    def __init__(self, run: Run, done: Variable, watch: Watch) -> None:
        self.run, self.code, self.done, self.watch = run, run.code, done, watch
        self.made = run.code.variable("evaluations", integer(0))
        self.due = run.code.variable("due", run.given.budget["evaluate_every"])

    def when_due(
        self, can_play: Callable[[], Expression], play: Callable[[], dict[Outcome, Expression]], start: Body
    ) -> None:
        """Ends a turn. `start` is the code that made the run's variables."""
        run, code, budget = self.run, self.code, self.run.given.budget
        with code.when(self.done.equals(self.due) & run.verdict.equals(Status.PENDING), "seldom"):
            # Weights that have diverged would fail the policy's checks, before the run itself would notice them.
            self.watch.look(Variable("detail", "real"))
            with code.when(run.verdict.equals(Status.PENDING) & can_play()):
                with code.apart() as body:
                    code.set(run.spare_key, run.spare_stream(self.done))
                    if run.binding.kind == "stepped":
                        run.ask(Request.ASIDE, self.done)
                    mean = play()[Outcome.GREEDY_RETURN] / real(budget["greedy_episodes"])
                    if run.binding.kind == "stepped":
                        run.ask(Request.BACK)
                    run.report(self.made + len(Outcome), mean)
                self._undone(body, start)
            code.set(run.verdict, Status.PENDING)
            code.set(self.made, self.made + 1)
            code.set(self.due, self.due + budget["evaluate_every"])

    def _undone(self, body: Body, start: Body) -> None:
        """Emits the body, and restores each of the run's variables and buffers that it may write."""
        code, lasting, changed = self.code, written(start), set(_changed_buffers(body))
        numbers = {x: code.variable("kept", x) for x in written(body) if x in lasting and x.form == "number"}
        cells: dict[Expression, Expression] = {x.target: x.cells for x in start if isinstance(x, Allocate)}
        cells |= {x.held: x.cells for model in self.run.instances.values() for x in model.weights.values()}
        buffers = {x: code.buffer("kept", x.kind, size) for x, size in cells.items() if x in changed}
        for buffer, kept in buffers.items():
            copy(code, kept, Value(buffer, (cells[buffer],)))
        code.emit(*body)
        for buffer, kept in buffers.items():
            copy(code, buffer, Value(kept, (cells[buffer],)))
        for variable, kept in numbers.items():
            code.set(variable, kept)


def _changed_buffers(body: Body) -> Iterator[Expression]:
    for statement in statements(body):
        if isinstance(statement, Store):
            yield statement.buffer
        elif isinstance(statement, Swap):
            yield from statement
    yield from (arg for x in expressions(body) if x.op == "call" for arg in x.args if arg.form == "buffer")

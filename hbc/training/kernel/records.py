"""A run's records: the return, the length and the measures of each episode, or of each stretch of episodes or steps."""

from __future__ import annotations

import math
from itertools import accumulate
from zlib import crc32

from hbc.check.protocol import STEP_VALUES
from hbc.loops.expressions import Expression, greatest, integer, least, operation, real
from hbc.loops.statements import rewritten, substituted
from hbc.training.kernel.arguments import Call, Field, supplied_to
from hbc.training.kernel.calls import Value
from hbc.training.kernel.measures import is_vector
from hbc.training.kernel.state import Run
from hbc.training.kernel.vectors import filled


def _branch(measure: Call | Field) -> int:
    """It follows from the name, so that a measure draws the same whichever others are recorded."""
    name = measure.method.name if isinstance(measure, Call) else measure.name
    return ~crc32(f"{measure.role}.{name}".encode())


class Records:
    """`done` counts those that are written. A measure that is a vector has a field for each entry."""

    def __init__(self, run: Run) -> None:
        self.run, self.code, self.measures = run, run.code, run.binding.measures
        self.array, self.count = run.given.array("records", "real"), run.given.budget["records"]
        self.widths = {
            k: run.given.array("widths")[k] for k, x in enumerate(self.measures) if is_vector(run.binding, x)
        }
        widths = (self.widths.get(k, integer(1)) for k in range(len(self.measures)))
        *self.starts, self.fields = (self.code.let("field", x) for x in accumulate(widths, initial=integer(2)))
        self.first = self.code.variable("first", run.job * self.count * self.fields)
        self.done, self.opened = self.code.variable("record", integer(0)), self.code.variable("opened", run.t)
        self.total = self.code.variable("total", real(0))
        self.episodes = self.code.variable("episodes", integer(0)) if run.form.grouped else None
        self.stepwise = [k for k, x in enumerate(self.measures) if any(name in STEP_VALUES for name in supplied_to(x))]
        self.sums = {k: self.code.variable("sum", real(0)) for k in self.stepwise if k not in self.widths}
        self.vectors: dict[int, Value] = {}
        self.keys = [self.code.variable("measure_key", run.spare_stream(_branch(x))) for x in self.measures]

    def make_room(self) -> None:
        """Once the first episode is open. A run of no records only finds how many fields each vector needs."""
        code, sizing = self.code, self.count.equals(0)
        for k, width in self.widths.items():
            length = self.run.length(self.measures[k])
            with code.when(sizing):
                code.store(self.run.given.array("widths"), k, greatest(width, length))
            code.require(
                length <= width, "a measure has {0:.0f} entries, and had {1:.0f} in another run.", length, width
            )
            self.vectors[k] = filled(code, "sums", length)
        if self.widths:
            code.require(~sizing, "")

    def _measured(self, k: int) -> Value:
        """Its sums are taken in order, so that it is the same in every form of the kernel."""
        with self.code.apart() as body:
            value = self.run.evaluate(self.measures[k], self.keys[k])
        in_order = rewritten(
            body, lambda x: substituted(x, lambda y: operation("add", *y.args) if y.op == "gather" else None)
        )
        self.code.emit(*in_order)
        cells = self.vectors[k].cells if k in self.vectors else integer(1)
        self.code.require_equal(value.cells, cells, "a measure gave {0:.0f} numbers in place of {1:.0f}.")
        return value

    def _number(self, k: int) -> Expression:
        return real(self._measured(k).number, small=True)

    def _add(self, k: int) -> None:
        value, sums = self._measured(k), self.vectors[k]
        # Where the length is wrong, lanes go on to the step's end, and must stay inside both.
        with self.code.counting(least(value.cells, sums.cells)) as entry:
            self.code.store(sums.held, entry, sums.held[entry] + real(value.held[entry] if value.sizes else value.held))

    def measure_step(self, early: bool) -> None:
        """The `early` ones see the environment that the step met, before its `after`."""
        for k in (k for k in self.stepwise if early == self._is_early(k)):
            if k in self.vectors:
                self._add(k)
            else:
                self.code.set(self.sums[k], self.sums[k] + self._number(k))

    def _is_early(self, k: int) -> bool:
        return self.run.has("env.after") and {"x2", "a2"}.isdisjoint(supplied_to(self.measures[k]))

    def closed_by(self, over: Expression) -> Expression:
        """Under a budget of episodes, whether a record is complete, given whether an episode is."""
        if not self.episodes:
            return over
        budget = self.run.given.budget
        self.code.set(self.episodes, self.episodes + integer(over))
        return self.episodes.equals(least(budget["every"], budget["episodes"] - self.done * budget["every"]))

    def write(self, began: Expression | None) -> None:
        """A record holds the steps since the one before, which is when its episode `began` if it has only one."""
        code, at = self.code, self.code.let("at", self.first + self.done)
        since = began if began and not self.episodes else self.opened
        steps = code.let("length", real(self.run.t - since, small=True))
        for field, total in enumerate((self.total, steps)):
            code.store(
                self.array, at + self.count * field, total / real(self.episodes, True) if self.episodes else total
            )
        for k, start in enumerate(self.starts):
            if k in self.vectors:
                self._write_vector(k, at + self.count * start, steps)
            else:
                code.store(
                    self.array, at + self.count * start, self.sums[k] / steps if k in self.sums else self._number(k)
                )
        for total in filter(None, (self.total, self.episodes, *self.sums.values())):
            code.set(total, 0)
        code.set(self.done, self.done + 1)
        if since is self.opened:
            code.set(self.opened, self.run.t)

    def _write_vector(self, k: int, at: Expression, steps: Expression) -> None:
        """One that is shorter than at another setting ends in NaN."""
        code, sums = self.code, self.vectors[k]
        if k not in self.stepwise:
            self._add(k)
        with code.counting(sums.cells) as entry:
            total = sums.held[entry]
            code.store(self.array, at + self.count * entry, total / steps if k in self.stepwise else total)
            code.store(sums.held, entry, 0)
        with code.counting(self.widths[k] - sums.cells) as entry:
            code.store(self.array, at + self.count * (sums.cells + entry), math.nan)

    def blank(self, first: Expression) -> None:
        """Makes the records NaN from this one on."""
        with self.code.counting(self.fields, "field") as field, self.code.counting(self.count - first) as lost:
            self.code.store(self.array, self.first + field * self.count + first + lost, math.nan)

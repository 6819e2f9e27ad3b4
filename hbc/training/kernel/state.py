"""The variables of one run, and the calls of the protocol's methods on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from hbc.ir.attrs import Complaint
from hbc.loops.expressions import Expression, Kind, Operand, Variable, cast, integer, operation, real
from hbc.loops.procedures import GOLDEN
from hbc.loops.statements import Fail, If
from hbc.optimise import Routine
from hbc.training.kernel.arguments import Argument, Call, EachState, Field, Given, Supplied
from hbc.training.kernel.binding import Binding
from hbc.training.kernel.calls import Calls, Instance, Prepared, Value, product
from hbc.training.kernel.schedules import Schedule
from hbc.training.kernel.vectors import copy, filled
from hbc.training.running.work import SPARE_STREAM, STREAMS, Answer, Budget, Form, Outcome, Request, Status

NEVER = 2**62
# Any large odd number: it takes each branch of a random stream far from the others.
_STRIDE = 0xD1342543DE82EF95
# The ways for a run to end that are no check of a model's.
ENDINGS = {Complaint("", status.name): status for status in (Status.PENDING, Status.OUT_OF_MEMORY, Status.RAISED)}
STOPPED, EXHAUSTED, RAISED = map(Fail, ENDINGS)
_STEP: dict[str, Kind] = {"s": "int", "a": "int", "rw": "real", "s2": "int", "a2": "int", "done": "bool", "cut": "bool"}


class Parameters:
    """What a kernel is called with, in order. Each array comes with its number of cells."""

    def __init__(self) -> None:
        self.claim, self.host, self.bound = Variable("claim", "int"), Variable("host", "int"), Variable("bound", "real")
        self.budget = {name: Variable(name, "int") for name in Budget._fields}
        self.arrays: dict[str, tuple[Variable, Variable]] = {}

    def array(self, name: str, kind: Kind = "int") -> Variable:
        return self.arrays.setdefault(name, (Variable(name, kind, "buffer"), Variable(f"{name}_cells", "int")))[0]

    def cells(self, name: str) -> Variable:
        return self.arrays[name][1]

    @property
    def variables(self) -> tuple[Variable, ...]:
        arrays = (variable for pair in self.arrays.values() for variable in pair)
        return self.claim, self.host, self.bound, *self.budget.values(), *arrays


class Run:
    """The code for lanes gives the same numbers as that for one run, by steadier means."""

    # Set by the run's observations.
    at_each_state: Callable[[Call, Variable], Value]

    def __init__(self, binding: Binding, form: Form) -> None:
        self.binding, self.form, self.in_lanes, self.supplied = binding, form, bool(form.lanes), binding.supplied
        self.given = Parameters()
        self.code = Calls(real(self.given.budget["memory"]), self.in_lanes)
        self.instances = {role: Instance(part.model) for role, part in binding.parts.items()}
        self.settings = {name: Variable(name, "real") for name in binding.settings}
        self.schedules: dict[str, Schedule] = {}
        self.job, self.verdict = Variable("job", "int"), Variable("verdict", "int")
        self.t, self.episode = Variable("t", "int"), Variable("episode", "int")
        self.env_key, self.learner_key, self.spare_key = (
            Variable(f"{x}_key", "word") for x in ("env", "learner", "spare")
        )
        self.step = {name: Variable(name, kind) for name, kind in _STEP.items()}
        self.values = {name: Value(x) for name, x in (self.step | {"t": self.t, "episode": self.episode}).items()}
        self.values |= {name: self.values[name]._replace(below="states") for name in ("s", "s2")}
        self.values |= {name: self.values[name]._replace(below="actions") for name in ("a", "a2")}
        self.values["mask"] = Value(integer(1))
        self.values |= dict.fromkeys(("states", "actions", "controls"), Value(integer(0)))

    def hold_vectors(self, names: Iterable[str], length: Expression) -> None:
        """These of a step's values are vectors from here on."""
        for name in names:
            del self.step[name]
            self.values[name] = filled(self.code, name, length)

    def set(self, name: str, value: Value) -> None:
        """Sets one of a step's values."""
        if value.held is self.values[name].held:
            return
        if name in self.step:
            self.code.set(self.step[name], value.held)
        else:
            copy(self.code, self.values[name].held, value)

    def clear(self, name: str) -> None:
        if name in self.step:
            self.code.set(self.step[name], 0)
        else:
            with self.code.counting(self.values[name].cells) as cell:
                self.code.store(self.values[name].held, cell, 0)

    def size(self, name: str) -> Expression:
        return self.values[name].held

    def has(self, name: str) -> bool:
        return name in self.binding.calls

    def bound(self, name: str) -> Call:
        call = self.binding.calls[name]
        assert isinstance(call, Call)
        return call

    def evaluate(self, argument: Argument, key: Variable, values: Mapping[str, Value] | None = None) -> Value:
        if isinstance(argument, Supplied):
            return (values or self.values)[argument.name]
        if isinstance(argument, Given):
            schedule = self.schedules.get(argument.setting)
            return schedule.value(values or self.values, key) if schedule else Value(self.settings[argument.setting])
        if isinstance(argument, EachState):
            return self.at_each_state(argument.call, key)
        instance = self.instances[argument.role]
        if isinstance(argument, Field):
            value = self.code.plain(instance.weights.get(argument.name) or instance.constants[argument.name])
        else:
            (value,) = self.code.run(self.prepared(argument, key, values), key)
        return Value(self.code.variable("read", value.real)) if value.sizes == () else value

    def arguments(self, call: Call, key: Variable, values: Mapping[str, Value] | None = None) -> dict[str, Value]:
        return {name: self.evaluate(argument, key, values) for name, argument in call.arguments.items()}

    def prepared(self, call: Call, key: Variable, values: Mapping[str, Value] | None = None) -> Prepared:
        return self.code.prepare(self.instances[call.role], call.method, self.arguments(call, key, values))

    def tried(self, name: str) -> Routine:
        """One of the protocol's methods as it would be lowered, with nothing emitted."""
        call = self.bound(name)
        with self.code.apart():
            return self.code.lowered(
                self.instances[call.role], call.method, self.arguments(call, self.spare_key)
            ).routine

    def call(self, name: str, key: Variable, values: Mapping[str, Value] | None = None) -> list[Value]:
        """Calls one of the protocol's methods, if it exists."""
        return self.code.run(self.prepared(self.bound(name), key, values), key) if self.has(name) else []

    def length(self, call: Argument) -> Expression:
        """How many numbers a query gives, found without calling it. It is a constant if the text fixes it."""
        if not isinstance(call, Call):
            return self.code.let("length", self.evaluate(call, self.spare_key).cells)
        numbers = [name for name in ("s", "t", "episode") if self.values[name].sizes is None]
        prepared = self.prepared(call, self.spare_key, self.values | dict.fromkeys(numbers, Value(integer(0))))
        routine = prepared.routine
        if not routine.results[0].shape:
            return integer(1)
        sizes = routine.only(*routine.results[0].sizes)
        found = self.code.run(prepared._replace(routine=sizes), self.spare_key)
        return self.code.let("length", product([integer(size.held) for size in found]))

    def construct(self, name: str, key: Variable) -> None:
        call = self.bound(name)
        self.code.construct(self.instances[call.role], self.arguments(call, key), key)

    def report(self, column: Operand, value: Expression) -> None:
        """Sets one of the job's outcomes."""
        columns = self.given.budget["evaluations"] + len(Outcome)
        self.code.store(self.given.array("summaries", "real"), self.job * columns + column, value)

    def stream(self, position: int) -> Expression:
        """The first key of one of the run's random streams."""
        return self.given.array("streams", "word")[self.job * STREAMS + position]

    def spare_stream(self, branch: Operand) -> Expression:
        """Branch 0 is for the last greedy episodes, those above it for evaluations, and those below for measures."""
        return self.stream(SPARE_STREAM) + cast(integer(branch), "word") * _STRIDE

    def uniform(self, key: Variable) -> Expression:
        """The next number of a random stream."""
        chance = self.code.variable("chance", operation("random", key))
        self.code.set(key, key + GOLDEN)
        return chance

    def ask(self, request: Request, first: Operand = 0, second: Operand = 0) -> None:
        """Calls the host, which is Python behind a C function."""
        arguments = (self.given.host, *map(integer, (request, first, second)))
        answer = self.code.variable("answer", Expression("external", arguments, "int"))
        self.code.emit(If(answer.equals(Answer.FAIL), [RAISED]), If(answer.equals(Answer.STOP), [STOPPED]))

    def send(self, request: Request, *numbers: Expression) -> None:
        """Hands the host some numbers, or one array."""
        buffer = self.code.buffer("sent", "real", len(numbers))
        for position, number in enumerate(numbers):
            self.code.store(buffer, position, number)
        self.ask(request, operation("address", buffer), len(numbers))

    def send_value(self, request: Request, value: Value) -> None:
        if value.held.form == "buffer":
            self.ask(request, operation("address", value.held), value.cells)
        else:
            self.send(request, value.held)

"""A literal evaluator of `.hb` that judges the compiler: dense one-hots, no optimisation, only the parser shared.

    Oracle(text).call("f", x)          a `def` or `fn`, by its name in the source
    Oracle(text).evaluate("f([1, 2])")
    learner = Oracle("open Models.QTable").model("QTable", 3, 2)
    learner.call("train", 0, 1, 1.0, 2, 0); learner.weights["q"]

It judges the values of well-shaped programs and the faults that show at run time, which raise `Refused`. It infers no
shapes, so it lets any axis of size 1 broadcast. Draws come from `source`, which has the `random` and `standard_normal`
of a NumPy generator.
"""

from collections import deque
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from oracle_slopes import gradient
from oracle_values import (
    COMPARISONS,
    ELEMENTWISE,
    Refused,
    Value,
    arithmetic,
    chosen,
    contracted,
    elementwise,
    extreme,
    indexed,
    joined,
    plain,
    reshaped,
    solved,
    stacked,
    written,
)

from hbc.syntax import parse_file, parse_text, tree

SHIPPED = Path(__file__).parents[1]
CONVERGE_STEPS = 1_000_000


class Defined(NamedTuple):
    node: tuple
    module: tree.Module


class Scope(NamedTuple):
    """`names` holds a module's definitions, `values` the parameters and `let`s, and `instance` the model, if any."""

    names: dict
    values: dict
    instance: "Instance | None" = None

    def having(self, values):
        variables = {name: x.variable() if isinstance(x, Value) else x for name, x in values.items()}
        return Scope(self.names, self.values | variables, self.instance)

    def lookup(self, name):
        return self.values[name] if name in self.values else self.outer(name)

    def outer(self, name):
        for layer in (self.instance.state, self.instance.members, self.instance.parameters) if self.instance else ():
            if name in layer:
                return layer[name]
        return self.names.get(name)


_parse_shipped = cache(parse_file)


def _opened(module):
    for node in module.declarations:
        match node:
            case tree.Open(path=("Prelude" | "Models" as folder, name)):
                yield _parse_shipped(next((SHIPPED / folder.lower()).rglob(f"{name}.hb")))
            case tree.Open(path=(*folders, name)):
                yield parse_file(Path(module.source.path).parent.joinpath(*folders, f"{name}.hb"))


def _visible(module):
    """Every definition that a module can name; breadth first, so that nearer ones win."""
    names, seen, queue = {}, set(), deque([module])
    while queue:
        current = queue.popleft()
        if current.source.path not in seen:
            seen.add(current.source.path)
            for node in current.declarations:
                if isinstance(node, tree.Formula | tree.Model):
                    names.setdefault(node.name.name, Defined(node, current))
            queue.extend(_opened(current))
    return names


def _bound(pattern, value):
    if isinstance(pattern, tree.Name):
        return {pattern.name: value}
    pairs = zip(pattern.items, value, strict=True)
    return {name: part for item, entry in pairs for name, part in _bound(item, entry).items()}


def _each(function, *values):
    """Applies a function to the tensors of values that may be nested tuples."""
    if isinstance(values[0], tuple):
        return tuple(_each(function, *parts) for parts in zip(*values, strict=True))
    return function(*values)


def _leaves(value):
    return [leaf for part in value for leaf in _leaves(part)] if isinstance(value, tuple) else [value]


def _has_fault(value):
    return any(map(_has_fault, value)) if isinstance(value, tuple) else np.count_nonzero(value.fault)


def _widened(start, later):
    return start.fitted(elementwise(np.add, start, later).shape)


def is_guarded_product(test, yes, no):
    match test, yes, no:
        case tree.Binary(_, "=", factor, tree.Number(_, 0)), tree.Number(_, 0), tree.Binary(_, "·", left, right):
            # A loop that is written twice is two loops.
            return factor.span.text in (left.span.text, right.span.text) and "↦" not in factor.span.text
    return False


def _exported(value):
    return _each(lambda tensor: tensor.data.copy() if tensor.shape else float(tensor.data), value)


class Oracle:
    """One module, given as text, a path or a syntax tree."""

    def __init__(self, module, source=None):
        if not isinstance(module, tree.Module):
            module = parse_file(module) if isinstance(module, Path) else parse_text(module)
        self.module, self.source = module, np.random.default_rng(0) if source is None else source
        self.namespaces = {}
        self.deferring = False
        self.probing = False

    def call(self, name, /, *arguments, **keywords):
        return self.enter(self.scope_of(self.module).lookup(name), None, arguments, keywords)

    @np.errstate(all="ignore")
    def evaluate(self, expression):
        if isinstance(expression, str):
            expression = _parsed(expression)
        return _exported(self.value(expression, self.scope_of(self.module)))

    def examples(self):
        """The source, the value and the expected value of each `example`."""
        nodes = [node for node in self.module.declarations if isinstance(node, tree.Example)]
        return [(node.span.text, self.evaluate(node.actual), self.evaluate(node.expected)) for node in nodes]

    @np.errstate(all="ignore")
    def model(self, name, /, *arguments, **keywords):
        return Instance(self, self.scope_of(self.module).lookup(name), arguments, keywords)

    def scope_of(self, module, instance=None):
        if module.source.path not in self.namespaces:
            self.namespaces[module.source.path] = _visible(module)
        return Scope(self.namespaces[module.source.path], {}, instance)

    @np.errstate(all="ignore")
    def enter(self, defined, instance, arguments, keywords):
        given = self.by_name(defined.node, map(plain, arguments)) | {name: plain(x) for name, x in keywords.items()}
        scope = self.with_parameters(defined.node, given, self.scope_of(defined.module, instance))
        if isinstance(defined.node, tree.Formula):
            return _exported(self.value(defined.node.body, scope))
        if any(np.isnan(value.data).any() for value in given.values()):
            raise Refused("NaN in an update")
        return instance.update(defined.node, scope)

    # Parameters and types

    @staticmethod
    def by_name(node, arguments):
        arguments = list(arguments)
        return dict(zip([param.name for param in node.params][: len(arguments)], arguments, strict=True))

    def with_parameters(self, node, given, scope):
        assert set(given) <= {param.name for param in node.params}, f"unknown parameter of {node.name.name}"
        for param in node.params:
            value = given[param.name] if param.name in given else self.value(param.default, scope)
            scope = scope.having({param.name: value})
        typed = {param.name: param.type.axes for param in node.params if param.type}
        sizes, rest = self.size_variables(typed, scope)
        scope = scope.having({name: plain(size) for name, size in sizes.items()})
        shapes = {name: self.shape_of(axes, rest, scope) for name, axes in typed.items()}
        return scope.having({name: scope.values[name].fitted(shape) for name, shape in shapes.items()})

    @staticmethod
    def size_variables(typed, scope):
        """The sizes that a signature's arguments give to its axis names and to `...`; 1 where none gives any."""
        sizes, rest = {}, ()
        for name, axes in typed.items():
            shape = scope.values[name].shape
            fixed = [axis for axis in axes if not isinstance(axis, tree.Rest)]
            shape = (1,) * (len(fixed) - len(shape)) + shape
            spare = len(shape) - len(fixed)
            at = next((i for i, axis in enumerate(axes) if isinstance(axis, tree.Rest)), None)
            if at is not None:
                rest = np.broadcast_shapes(rest, shape[at : at + spare])
            for axis, size in zip(fixed, shape[: at or 0] + shape[(at or 0) + spare :], strict=True):
                if isinstance(axis, tree.Name) and scope.lookup(axis.name) is None and sizes.get(axis.name, 1) == 1:
                    sizes[axis.name] = size
        return sizes, rest

    def shape_of(self, axes, rest, scope):
        parts = [rest if isinstance(axis, tree.Rest) else (self.count(self.value(axis, scope)),) for axis in axes]
        return tuple(size for part in parts for size in part)

    def count(self, value):
        number = float(value.fitted(()).data)
        if not (number >= 0 and number.is_integer()):
            raise Refused(f"{number} is not a count")
        return int(number)

    # Expressions

    def value(self, node, scope):
        """A fault raises at once, unless a `where` with a tensor condition may yet discard its entry."""
        result = self.unchecked(node, scope)
        if not self.deferring and _has_fault(result):
            raise Refused(f"a fault in `{node.span.text}`")
        return result

    def unchecked(self, node, scope):
        match node:
            case tree.Number():
                return plain(node.value)
            case tree.Name():
                found = scope.lookup(node.name)
                if found is None and node.name == "pi":
                    return plain(np.pi)
                assert found is not None, f"unknown name {node.name}"
                return self.apply(found, [], scope) if isinstance(found, Defined) else found
            case tree.Negate():
                operand = self.value(node.operand, scope)
                return replace(elementwise(np.negative, operand), selects=operand.selects)
            case tree.Binary():
                return self.binary(node.operator, self.value(node.left, scope), self.value(node.right, scope))
            case tree.Tuple():
                return tuple(self.value(item, scope) for item in node.items)
            case tree.TensorLiteral():
                return stacked([self.value(item, scope) for item in node.items])
            case tree.Let():
                return self.value(node.body, scope.having(_bound(node.pattern, self.value(node.value, scope))))
            case tree.Index():
                return indexed(self.value(node.base, scope), [self.index(index, scope) for index in node.indices])
        if isinstance(found := scope.outer(node.function.name), Defined):
            return self.apply(found, [self.value(argument, scope) for argument in node.arguments], scope)
        return self.primitive(node.function.name, node.arguments, scope)

    def binary(self, operator, left, right):
        if operator not in COMPARISONS:
            return arithmetic(operator, left, right)
        truth = elementwise(COMPARISONS[operator], left, right)
        return Value(truth.data, truth.data == 0, truth.fault)

    def apply(self, defined, arguments, scope):
        is_member = scope.instance and scope.instance.members.get(defined.node.name.name) is defined
        inner = self.scope_of(defined.module, scope.instance if is_member else None)
        inner = self.with_parameters(defined.node, self.by_name(defined.node, arguments), inner)
        return self.value(defined.node.body, inner)

    def index(self, node, scope):
        if isinstance(node, tree.Slice):
            return slice(*(end and self.count(self.value(end, scope)) for end in (node.start, node.stop)))
        return None if isinstance(node, tree.Name) and node.name == "new" else self.value(node, scope)

    def primitive(self, name, nodes, scope):
        if name == "where":
            return self.where(*nodes, scope)
        if name in ("scan", "scanBack", "fold", "converge", "until"):
            function = nodes[0]
            operands = [self.value(node, scope) for node in nodes[1 : 2 if name == "until" else None]]

            def step(*arguments):
                head = _bound(function.head, arguments if len(arguments) > 1 else arguments[0])
                return _each(Value.stored, self.value(function.body, scope.having(head)))

            start = _each(Value.stored, operands[0])
            if name == "until":
                test = nodes[2]
                return self.until(step, start, lambda x: self.value(test.body, scope.having(_bound(test.head, x))))
            return (
                self.converge(step, start, operands[1])
                if name == "converge"
                else self.loop(name, step, start, operands[1:])
            )
        operands = [node.value if isinstance(node, tree.Text) else self.value(node, scope) for node in nodes]
        return self.strict_primitive(name, operands)

    def strict_primitive(self, name, operands):
        if name in ("max", "min") and len(operands) == 1:
            return self.strict_primitive("most" if name == "max" else "least", ["i->", *operands])
        if name in ELEMENTWISE:
            return elementwise(ELEMENTWISE[name], *operands)
        match name, operands:
            case "einsum", [pattern, *factors]:
                return contracted(pattern, factors)
            case "most", [pattern, x]:
                return extreme(pattern, x, np.max, -np.inf)
            case "least", [pattern, x]:
                return extreme(pattern, x, np.min, np.inf)
            case "ones" | "zeros", [x]:
                return plain(np.full(x.shape, name == "ones"))
            case "rows" | "cols", [x]:
                return plain((*x.shape, 1, 1)[name == "cols"])
            case "range", [n]:
                return plain(np.arange(self.count(n)))
            case "solve", [matrix, sides]:
                return solved(matrix, sides)
            case "argsort", [x]:
                order = plain(np.argsort(x.data, kind="stable"))
                return Value(order.data, order.selects, np.full(order.shape, x.fault.any()))
            case "∂" | "grad", [value, variable]:
                return self.gradient(value, variable)
            case "fixed", [x]:
                return _each(Value.fixed, x)
            case "reshape", [x, *sizes]:
                return reshaped(x, tuple(map(self.count, sizes)))
            case "concat", _:
                return joined(operands)
            case "put", [x, *indices, value]:
                return written(x, indices, value)
            case "require", [condition, message, x]:
                return self.require(condition, message, x)
            case "uniform", _:
                return self.drawn(self.source.random, tuple(map(self.count, operands)))
            case "uniformLike", [like]:
                return self.drawn(self.source.random, np.shape(like))
            case "normal", _:
                return self.drawn(self.source.standard_normal, tuple(map(self.count, operands)))
            case "draw", [weights]:
                return self.draw(weights)
        raise AssertionError(f"no primitive {name} of {len(operands)} operands")

    def gradient(self, value, variable):
        return gradient(value.fitted(()), variable, _formula)

    @contextmanager
    def setting(self, **flags):
        before = {name: getattr(self, name) for name in flags}
        vars(self).update(flags)
        try:
            yield
        finally:
            vars(self).update(before)

    def condition(self, test, scope):
        return self.value(test, scope)

    def where(self, test, yes, no, scope):
        condition = self.condition(test, scope)
        sides = [self.side(node, (condition.data != 0) == truth, scope) for node, truth in ((yes, True), (no, False))]
        known = next(side for side in [*sides, plain(0)] if side is not None)
        sides = [side if isinstance(side, type(known)) else known for side in sides]
        result = _each(lambda left, right: chosen(condition, left, right), *sides)
        if is_guarded_product(test, yes, no) and sides[1].origin:
            smooth = chosen(plain(np.isnan(sides[1].data) & (condition.data != 0)), *sides)
            return replace(result, origin=smooth.origin)
        return result

    def side(self, node, taken, scope):
        """A side that is never taken is evaluated only for its shape, and gives None if it has none."""
        if isinstance(node, tree.Number) and node.value == 0:
            return Value(np.zeros(()), np.ones((), bool), np.zeros((), bool))
        if not taken.any():
            return self.probe(lambda: self.value(node, scope))
        with self.setting(deferring=self.deferring or not taken.all()):
            return self.value(node, scope)

    def probe(self, evaluate):
        with self.setting(deferring=True, probing=True):
            try:
                return evaluate()
            except Refused:
                return None

    def require(self, condition, message, x):
        failed = (condition.data == 0) | np.isnan(condition.data) | condition.fault
        if failed.any() and not self.deferring:
            raise Refused(message)

        def spoiled(tensor):
            by_entry = tensor.shape[: failed.ndim] == failed.shape
            fault = (
                failed.reshape(failed.shape + (1,) * (len(tensor.shape) - failed.ndim)) if by_entry else failed.any()
            )
            return tensor.faulty(fault)

        return _each(spoiled, x)

    def loop(self, name, step, start, sequences):
        lengths = {x.shape[0] for x in sequences if x.shape} or {1}
        if len(lengths - {1}) > 1:
            raise Refused(f"{name} over the lengths {lengths}")
        length = next(iter(lengths - {1}), 1)
        sequences = [x.fitted((length, *x.shape[1:])) for x in sequences]
        times, carry, carries = range(length), start, {}
        for t in reversed(times) if name == "scanBack" else times:
            carry = carries[t] = step(carry, *(x.mapped(lambda array, t=t: array[t]) for x in sequences))
        if not times:
            shaped = self.probe(lambda: step(start, *(plain(np.zeros(x.shape[1:])) for x in sequences))) or start
            carry = _each(_widened, start, shaped)
        if name == "fold":
            return carry
        return _each(lambda last, *parts: stacked(parts, last.shape), carry, *(carries[t] for t in times))

    def converge(self, step, current, tolerance):
        for _ in range(CONVERGE_STEPS):
            previous, current = current, _each(Value.fixed, step(current))
            pairs = [(old.data, new.data) for old, new in zip(_leaves(previous), _leaves(current), strict=True)]
            if self.probing or not any((abs(new - old) > tolerance.data).any() for old, new in pairs):
                return current
        raise Refused("converge did not settle")

    def until(self, step, current, finished):
        shaped = self.probe(lambda: step(current)) or current
        current = _each(_widened, current, shaped)
        for _ in range(CONVERGE_STEPS + 1):
            test = finished(current)
            if self.probing or test.data.all() or test.fault.any():
                fails = (test.fault | np.isnan(test.data)).any()
                return _each(lambda x, bad=fails: x.faulty(bad), current)
            current = _each(Value.fixed, step(current))
        raise Refused("until did not end")

    def drawn(self, sampler, shape):
        return plain(np.zeros(shape) if self.probing else sampler(shape))

    def draw(self, weights):
        total = weights.data.sum(-1)
        bad = (weights.fault | ~(weights.data >= 0)).any(-1) | ~(total > 0)
        point = self.drawn(self.source.random, total.shape).data * total
        choice = plain((weights.data.cumsum(-1) <= point[..., None]).sum(-1))
        return Value(choice.data, choice.selects, np.asarray(bad))


@cache
def _parsed(expression):
    return parse_text(f"def it ≔ {expression}").declarations[0].body


@cache
def _bare_oracle():
    return Oracle("")


def _formula(text, **values):
    """The value of a formula in these names alone, which refuses nothing."""
    with (oracle := _bare_oracle()).setting(deferring=True):
        return oracle.value(_parsed(text), Scope({}, values))


class Instance:
    """A model with its weights."""

    def __init__(self, oracle, defined, arguments, keywords):
        self.oracle, self.members, self.state, self.parameters = oracle, {}, {}, {}
        lineage = [defined]
        while (parent := lineage[-1].node.parent.name) not in ("Learner", "Environment"):
            lineage.append(oracle.scope_of(lineage[-1].module).lookup(parent))
        given = oracle.by_name(defined.node, map(plain, arguments)) | {name: plain(x) for name, x in keywords.items()}
        for node, module in dropwhile(lambda model: not model.node.params, lineage):
            own = {param.name: given[param.name] for param in node.params if param.name in given}
            given = oracle.with_parameters(node, own, oracle.scope_of(module)).values | self.parameters
            self.parameters = given
        for node, module in reversed(lineage):
            self.members |= {member.name.name: Defined(member, module) for member in node.members}
        for name, (node, module) in self.members.items():
            if isinstance(node, tree.Weight):
                scope = oracle.scope_of(module, self)
                if node.type.name == "Like":
                    shape = oracle.value(node.type.axes[0], scope).shape
                else:
                    shape = oracle.shape_of(node.type.axes, (), scope)
                self.state[name] = oracle.value(node.initial, scope).fitted(shape).stored().variable()
        self.keep(self.state)

    def keep(self, weights):
        """Each is a variable that no longer depends on what it was made from."""
        self.state |= {name: value.stored().fixed().variable() for name, value in weights.items()}

    @property
    def weights(self):
        return {name: _exported(value) for name, value in self.state.items()}

    def assign(self, name, data):
        self.keep({name: plain(data).fitted(self.state[name].shape)})

    def call(self, name, /, *arguments, **keywords):
        return self.oracle.enter(self.members[name], self, arguments, keywords)

    def update(self, node, scope):
        assigned = {}
        for statement in node.statements:
            value = self.oracle.value(statement.value, scope)
            if isinstance(statement, tree.Bind):
                scope = scope.having(_bound(statement.pattern, value))
            else:
                name = statement.target.name
                assigned[name] = value.fitted(self.state[name].shape)
                scope = scope.having({f"{name}′": assigned[name]})
        self.keep(assigned)

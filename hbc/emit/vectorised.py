"""Writes a routine over NumPy. A node with axes is an array, in the order of its axes; any other is a Python number."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from string import ascii_letters
from typing import NamedTuple

from hbc.emit.native import NUMPY_CALLS
from hbc.emit.writer import Block, Names, Writer, bare, indented, is_atom
from hbc.ir import algebra
from hbc.ir.algebra import factors_of, position_of
from hbc.ir.checks import over_all_steps, varies_only_with_step
from hbc.ir.integers import ZERO, axes_for, cells, extent, flat, from_linear, index, linear, never_negative
from hbc.ir.node import Complaint, Node, bound_axes, make, walk
from hbc.ir.sums import substitute
from hbc.limits import deep
from hbc.optimise import Input, Routine
from hbc.optimise.guards import depth_of, operand_guard
from hbc.optimise.steps import Step

_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%", "quotient": "//"}
_INFIX |= {"eq": "==", "lt": "<", "le": "<=", "or": "|", "and": "&"}
_DTYPES = {"real": "float64", "int": "int64", "bool": "bool_"}


class Body(NamedTuple):
    """If `may_warn`, NumPy must be told not to warn of the ∞ and NaN that IEEE rules give."""

    lines: list[str]
    results: list[str]
    may_warn: bool


def as_tuple(items: Sequence[str]) -> str:
    return f"({', '.join(map(bare, items))}{',' * (len(items) == 1)})"


class VectorWriter(Writer):
    vectorised = True

    def __init__(self, routine: Routine, inputs: Mapping[Input, str], names: Names, tables: dict[Node, str]) -> None:
        super().__init__(routine, inputs, names, tables)
        self.may_warn = False
        self.numbers: set[str] = set()
        self.views: set[str] = set()
        self.large: set[str] = set()
        self.lengths: dict[Node, str] = {}

    @deep
    def body(self) -> Body:
        self.convert_params()
        results: list[str] = []
        for node, name in zip(self.routine.results, self.write()):
            if name in self.numbers and node.shape is not None:
                name = f"np.full({self.shape(node.sizes)}, {name})"
            elif node.shape is not None and (node.op in ("array", "literal") or name in results):
                name = f"np.array({name}, np.float64)"
            results.append(name)
        return Body(_freed(self.top.lines(), self.large - set(results)), results, self.may_warn)

    def convert_params(self) -> None:
        """Parameters become float64, except those that serve only as indices."""
        nodes = list(self.routine.guards)
        sources = {n: n.args[0] if n.op == "read" else n for n in nodes if n.op in ("read", "input")}
        sources = {
            n: source
            for n, source in sources.items()
            if source.op in ("array", "input") and source.attr.role == "param"
        }
        harmless = ("valid", "index", "known", "eq")
        used = [arg for node in nodes for arg in node.args if node.op not in harmless or node.args[0] is not arg]
        for source in dict.fromkeys(sources[node] for node in (*used, *self.routine.results) if node in sources):
            name = self.inputs[source.attr]
            self.emit(f"{name} = {name}.astype(np.float64, copy=False)" if source.shape else f"{name} = float({name})")

    # Arrays over axes

    def shape(self, sizes: Sequence[Node]) -> str:
        return as_tuple([self.value(size) for size in sizes])

    def shape_over(self, axes: Sequence[Node]) -> str:
        return as_tuple([self.lengths.get(axis) or self.value(extent(axis)) for axis in axes])

    def aligned(self, node: Node, axes: Sequence[Node], text: str = "") -> str:
        """A node's array, ready to broadcast over `axes`."""
        text = text or self.value(node)
        order = [node.axes.index(axis) for axis in axes if axis in node.axes]
        if order != sorted(order):
            text += ".T" if len(order) == 2 else f".transpose({', '.join(map(str, order))})"
        marks = "".join(":" if axis in node.axes else "n" for axis in axes).lstrip("n")
        return text + f"[{', '.join(marks.rstrip(':')).replace('n', 'None')}]" * ("n" in marks)

    def spread(self, node: Node, axes: Sequence[Node]) -> str:
        """A node's array, with all of `axes`."""
        text = self.aligned(node, axes)
        return text if len(node.axes) == len(axes) else f"np.broadcast_to({bare(text)}, {self.shape_over(axes)})"

    def number(self, node: Node, axes: Sequence[Node], real: bool = False) -> str:
        """NumPy adds truth values as `or`, and computes their functions in half precision."""
        if node.kind == "bool" and node.axes or (real and node.kind != "real" and node.axes):
            return self.aligned(node, axes, f"{self.value(node)}.astype(np.{'float64' if real else 'int64'})")
        return f"float({bare(self.value(node))})" if real and node.kind != "real" else self.aligned(node, axes)

    def value(self, node: Node, named: bool = False) -> str:
        text = super().value(node, named)
        self.large.update([text] * (len(node.axes) > 1 and not node.loops and text not in self.inputs.values()))
        return f"{text}.reshape({self.shape(node.sizes)})" if node.op == "literal" and len(node.sizes) > 1 else text

    def compute(self, node: Node) -> str:
        return self.for_all_steps(node) or super().compute(node)

    def for_all_steps(self, node: Node) -> str | None:
        """What a loop's step computes from its sequences alone is computed for all steps at once, before the loop."""
        if not node.loops or node.shape is not None or node.op in ("step", "loop", "patch", "ran", "axis"):
            return None
        step = next(iter(self.block.values)) if self.block.loop == depth_of(node) else None
        inside = list(walk([node], lambda part: depth_of(part) == depth_of(node))) if step else []
        reads = [
            part for part in inside if part.op == "read" and step in part.args and set(node.axes) <= set(part.axes)
        ]
        if not step or not reads or node in reads or step.args[0].op == "const" and step.args[0].attr > 10**5:
            return None
        if node.op == "read" or not varies_only_with_step(node, step) or any(axis.attr < 0 for axis in node.axes):
            return None
        whole, time = over_all_steps(node, step)
        if set(whole.axes) != {time, *node.axes}:
            return None
        key = make("steps", (whole,), None)
        with self.at(self.home(whole), self.guard_of(whole)):
            rows = self.find(key)
            if rows is None:
                text = self.aligned(whole, (time, *node.axes))
                rows = self.remember(
                    key, self.assign(f"np.ascontiguousarray({bare(text)})" if node.axes else f"{text}.tolist()")
                )
        return self.view(f"{rows}[{self.value(step)}]", node)

    def view(self, text: str, node: Node) -> str:
        if not node.axes:
            return text
        self.views.add(name := self.assign(text))
        return name

    # Checks

    def failure(self, complaint: Complaint) -> list[str]:
        return [f"raise ValueError({f'{complaint.subject} {complaint.message}'!r})"]

    def check(self, node: Node) -> None:
        condition, complaint = node.args[0], node.attr
        if condition.op == "ran":
            self.value(condition)
        elif condition.op == "valid":
            x, size = map(self.variable, condition.args)
            subject = repr(complaint.about_an_index)
            checked = f"_{'indices' if condition.axes else 'index'}({x}, {size}, {subject})"
            quick = "" if condition.axes else f"{x} if type({x}) is int and 0 <= {x} < {size} else "
            self.remember(index(*condition.args), self.assign(quick + checked, f"{x}_index" * x.isidentifier()))
        elif condition.op == "known":
            x = self.variable(condition.args[0])
            self.emit(
                f"if {f'_has_nan({x})' if condition.axes else f'{x} != {x}'}:", *indented(self.failure(complaint))
            )
        else:
            holds = self.value(condition) + ".all()" * bool(condition.axes)
            self.emit(f"if not {holds}:", *indented(self.failure(complaint)))

    # Expressions

    def expression(self, node: Node) -> str:
        self.may_warn |= bool(node.axes) and node.kind == "real" and node.op in ("add", "sub", "mul", "div", "mod")
        if node.op not in _INFIX:
            return str(getattr(self, f"write_{node.op}")(node))
        if node.kind == "bool":
            operands = [self.aligned(arg, node.axes) for arg in node.args]
            sign = node.op if node.op in ("and", "or") and not node.axes else _INFIX[node.op]
            return "(" + f" {sign} ".join(operands) + ")"
        x, y = node.args
        if node.op in ("div", "mod") and not node.axes and not (y.low > 0 or y.op == "const" and float(y.attr)):
            top, bottom = self.variable(x), self.variable(y)
            by_zero = f"_over_zero({top}, {bottom})" if node.op == "div" else "np.nan"
            return f"({top} {_INFIX[node.op]} {bottom} if {bottom} else {by_zero})"
        if "real" in (x.kind, y.kind):
            return f"({self.aligned(x, node.axes)} {_INFIX[node.op]} {self.aligned(y, node.axes)})"
        return f"({self.number(x, node.axes, node.kind == 'real')} {_INFIX[node.op]} {self.number(y, node.axes)})"

    def function(self, name: str, node: Node) -> str:
        self.may_warn = True
        text = f"np.{name}({', '.join(bare(self.number(arg, node.axes, True)) for arg in node.args)})"
        return text if node.axes else f"float({text})"

    def write_axis(self, node: Node) -> str:
        return f"np.arange({bare(self.value(node.args[0]))})"

    def write_neg(self, node: Node) -> str:
        return f"(-{self.number(node.args[0], node.axes)})"

    def write_not(self, node: Node) -> str:
        inner = node.args[0]
        if inner.op == "eq" and self.routine.uses[inner] == 1:
            return "(" + " != ".join(self.aligned(arg, node.axes) for arg in inner.args) + ")"
        return f"({'~' if node.axes else 'not '}{self.value(inner)})"

    def write_normal(self, node: Node) -> str:
        """Subnormals go when the live set is pruned."""
        return self.value(node.args[0])

    def write_pow(self, node: Node) -> str:
        return self.function("power", node)

    def write_call(self, node: Node) -> str:
        if node.attr == "abs" and not node.axes:
            return f"abs({self.number(node.args[0], (), True)})"
        return self.function(NUMPY_CALLS.get(node.attr, node.attr), node)

    def write_max(self, node: Node) -> str:
        if node.axes:
            operands = ", ".join(bare(self.aligned(arg, node.axes)) for arg in node.args)
            return f"np.{node.op}imum({operands})"
        x, y = map(self.variable, node.args)
        return f"({x} if {x} {'>' if node.op == 'max' else '<'} {y} or {x} != {x} else {y})"

    write_min = write_max

    def elementwise_select(self, node: Node, zero: str) -> str:
        condition, x = node.args[:2]
        if node.op == "mask" and (node.kind != "real" or x.op == "const" and math.isfinite(float(x.attr))):
            return f"({self.aligned(condition, node.axes)} * {self.aligned(x, node.axes)})"
        sides = [*(bare(self.aligned(arg, node.axes)) for arg in node.args[1:]), zero][:2]
        tests = [test for test in algebra.conjuncts(condition) if test.axes]
        scalars = [self.variable(test) for test in algebra.conjuncts(condition) if not test.axes]
        condition = algebra.both(*tests)
        # np.where needs no comparison to tell zero from the rest, and can swap its sides in place of a `not`.
        flipped = False
        while not self.find(condition) and (
            condition.op == "not" or condition.op == "eq" and condition.args[1] is ZERO
        ):
            if condition.op == "not" and condition.args[0].op == "eq" and condition.args[0].args[1] is not ZERO:
                break
            condition, flipped = condition.args[0], not flipped
        test = self.aligned(condition, node.axes, self.value(condition, named=bool(scalars)))
        if scalars:
            test = f"{test} if {' and '.join(scalars)} else np.full_like({test}, {int(flipped)})"
        return f"np.where({bare(test)}, {', '.join(sides[::-1] if flipped else sides)})"

    def write_select(self, node: Node) -> str:
        condition, zero = node.args[0], {"real": "0.0", "int": "0", "bool": "False"}[node.kind]
        if condition.axes:
            return self.elementwise_select(node, zero)

        def side(part: Node) -> str:
            if not node.axes:
                return self.number(part, (), node.kind == "real")
            text = self.spread(part, node.axes)
            return text if part.kind == node.kind else f"({text} + {zero})"

        test = self.variable(condition)
        if node.op == "select":
            other = self.operand(node, 2, side)
        else:
            other = f"np.zeros({self.shape_over(node.axes)}, np.{_DTYPES[node.kind]})" if node.axes else zero
        return self.view(f"({self.operand(node, 1, side)} if {test} else {other})", node)

    write_mask = write_within = write_select

    def write_join(self, node: Node) -> str:
        position, *lengths, x, y = node.args
        (axis,) = position.axes
        offset, others = algebra.sub(position, axis), [other for other in node.axes if other is not axis]
        derived = any(part.op in ("match", "scatter") for part in walk((x, y), lambda part: bool(part.axes)))
        if derived or offset.axes or not never_negative(linear(offset)):
            return self.value(algebra.select(algebra.compare("lt", position, lengths[0]), x, y))
        pieces = []
        for part, length, start in zip((x, y), lengths, (ZERO, lengths[0])):
            (along,) = axes_for([length], others)
            piece = substitute(part, {axis: algebra.sub(algebra.add(along, start), offset)})
            pieces.append(self.spread(piece, [along if other is axis else other for other in node.axes]))
        at, first = node.axes.index(axis), self.variable(offset)
        joined = f"np.concatenate({as_tuple(pieces)}, {at}, dtype=np.{_DTYPES[node.kind]})"
        return f"{joined}[{':, ' * at}{first} : {self.value(algebra.add(offset, extent(axis)))}]"

    def write_valid(self, node: Node) -> str:
        x, size = map(self.variable, node.args)
        return f"_valid({x}, {size})" if node.axes else f"(0 <= {x} < {size} and {x} % 1 == 0)"

    def write_index(self, node: Node) -> str:
        x, size = map(self.variable, node.args)
        return f"_clamped({x}, {size})" if node.axes else f"(int({x}) if 0 <= {x} < {size} else 0)"

    def write_size(self, node: Node) -> str:
        return f"(int({(x := self.variable(node.args[0]))}) if 0 <= {x} <= 2**31 else 0)"

    def write_flat(self, node: Node) -> str:
        count = len(node.args) // 2
        outer, last = flat(node.args[: count - 1], node.args[count:-1]), node.args[count - 1]
        return f"({self.aligned(outer, node.axes)} * {self.value(node.args[-1])} + {self.aligned(last, node.axes)})"

    def write_part(self, node: Node) -> str:
        cell, *sizes = node.args
        text = self.value(cell) + f" // {self.value(cells(sizes[node.attr + 1 :]))}" * (node.attr + 1 < len(sizes))
        return f"({text}{f' % {self.value(sizes[node.attr])}' * bool(node.attr)})"

    def write_uniform(self, node: Node) -> str:
        key, *counters = node.args
        terms = [f"{self.value(key)} + {node.attr[0]:#x}"]
        terms += [f"{self.value(c)} * {word:#x}" for c, word in zip(counters, node.attr[1:]) if not c.axes]
        varying = [f"({self.aligned(c, node.axes)}, {word:#x})" for c, word in zip(counters, node.attr[1:]) if c.axes]
        return f"_uniforms({', '.join([' + '.join(terms), *varying])})" if varying else f"_random({' + '.join(terms)})"

    def write_read(self, node: Node) -> str:
        array, *indices = node.args
        name = self.value(array)
        if name in self.numbers:
            return f"(+{name})"
        if not node.axes:
            return f"{name}.item({', '.join(bare(self.value(position)) for position in indices)})"
        if (cell := position_of(node)).op == "axis" and cell.attr < 0:
            return self.view(f"{name}.reshape(-1)[{self.home(node).values[_selection(cell)][0][1]}]", node)
        slices = [self.sliced(position, size, node) for position, size in zip(indices, array.sizes)]
        gathered = [position for position, text in zip(indices, slices) if text is None]
        if not gathered:
            subscript = ", ".join(text or "" for text in slices)
            while subscript.endswith(", :"):
                subscript = subscript[:-3]
            if subscript == ":":
                self.views.add(name)
            return name if subscript == ":" else self.view(f"{name}[{subscript}]", node)
        lead = len(indices) - next(k for k, text in enumerate(reversed(slices)) if text != ":")
        cell = flat(indices[:lead], array.sizes[:lead])
        if cell.axes + tuple(indices[lead:]) != node.axes:
            cell, lead = position_of(node), len(indices)
        position = bare(self.aligned(cell, node.axes[: len(cell.axes)]))
        if lead == len(indices):
            return f"{name}.take({position})"
        rows = f".reshape({self.shape([cells(array.sizes[:lead]), *array.sizes[lead:]])})" * (lead > 1)
        return f"{name}{rows}.take({position}, 0)"

    def sliced(self, position: Node, size: Node, entry: Node) -> str | None:
        """An index as a number or a slice, if it is one."""
        if not position.axes:
            return bare(self.value(position))
        constant, factors = linear(position)
        axis = position.axes[0]
        shared = sum(axis in other.axes for other in entry.args[1:]) > 1 or axis.attr < 0
        if shared or factors.pop(axis, 0) != 1 or any(node.axes for node in factors):
            return None
        start = from_linear((constant, factors))
        if start is ZERO:
            return ":" if extent(axis) is size else f":{bare(self.value(extent(axis)))}"
        return f"{(first := self.variable(start))}:{first} + {self.value(extent(axis))}"

    def write_reduce(self, node: Node) -> str:
        op, (body, *bound) = node.attr, node.args
        factors = factors_of(body) if op == "sum" else []
        self.may_warn |= op == "sum" and body.kind == "real"
        if len(varying := [factor for factor in factors if factor.axes]) > 1 and not self.find(body):
            letters = dict(zip(body.axes, ascii_letters))
            spelled = ["".join(letters[axis] for axis in part.axes) for part in (*varying, node)]
            operands = [bare(self.number(factor, factor.axes, True)) for factor in varying]
            text = f'_contract("{",".join(spelled[:-1])}->{spelled[-1]}", {", ".join(operands)})'
            scaled = [text if node.axes else f"float({text})", *(self.value(f) for f in factors if not f.axes)]
            return f"({' * '.join(scaled)})" if len(scaled) > 1 else scaled[0]
        text = bare(self.aligned(body, (*node.axes, *bound)))
        if op in ("any", "all"):
            return (
                f"np.{op}({text}, {as_tuple([str(-k - 1) for k in range(len(bound))])})"
                if node.axes
                else f"bool(np.{op}({text}))"
            )
        if op != "sum" and body.kind != "real":
            text = f"np.asarray({text}, np.float64)"
        return f"_{op}_rows({text}, {len(bound)})" if node.axes else f"_{op}({text})"

    def write_draw(self, node: Node) -> str:
        weights, threshold, axis = node.args
        if not node.axes:
            return f"_draw({bare(self.spread(weights, [axis]))}, {bare(self.value(threshold))})"
        return f"_draws({bare(self.spread(weights, (*node.axes, axis)))}, {bare(self.spread(threshold, node.axes))})"

    def write_table(self, node: Node) -> str:
        return self.spread(node.args[0], node.args[1:])

    def write_scatter(self, node: Node) -> str:
        value, cell, *axes = node.args
        cells_at, values = (self.spread(part, axes) + ".ravel()" * (len(axes) > 1) for part in (cell, value))
        size = self.value(cells(node.sizes))
        if node.attr == "max":
            text = f"_scatter_max({cells_at}, {values}, {size})"
        else:
            counted = value.op == "const" and value.attr == 1
            text = f"np.bincount({cells_at}, {'None' if counted else values}, {size})"
            text += f"[:{size}]" * (
                cells(node.sizes).low == 0 and not (cell.op == "read" and cell.args[0].op == "match")
            )
            # NumPy counts in integers, and gives integers for an empty batch too.
            text += ".astype(np.float64, copy=False)"
        return text + f".reshape({self.shape(node.sizes)})" * (len(node.sizes) != 1)

    def write_match(self, node: Node) -> str:
        return f"_match({', '.join(map(self.value, node.args))})"

    # Stores

    def buffer(self, shape: Sequence[Node], stem: str) -> str:
        name = self.names.fresh(stem)
        self.numbers.update([name] * (cells(shape).attr == 1))
        return name

    def allocated(self, shape: Sequence[Node], stem: str) -> str:
        return self.assign(f"np.empty({self.shape(shape)})", stem)

    def record(self, history: str, counter: str, carry: str, shape: Sequence[Node]) -> None:
        self.emit(f"{history}[{counter}] = {carry}")

    def snapshot(self, array: Node) -> None:
        super().snapshot(array)
        for block in self.block.nest():
            for node in [node for node in block.values if node.axes and block.values[node][0][1] in self.views]:
                del block.values[node]

    def is_weight(self, name: str) -> bool:
        return any(self.inputs.get(Input("weight", target.name)) == name for target in self.routine.updates)

    def store_copy(self, step: Step) -> None:
        name, source = step.stores[0].target.name, self.value(step.node)
        if name in self.numbers:
            self.emit(f"{name} = {source if source in self.numbers else f'float({source}.item())'}")
        else:
            self.emit(f"{name}[...] = {source}" if self.is_weight(name) else f"{name} = np.array({source}, np.float64)")

    def store_dense(self, step: Step) -> None:
        values = []
        for store in step.stores:
            name, (body, *axes) = store.target.name, store.node.args
            if name in self.numbers:
                text = self.number(body, (), True)
            elif self.is_weight(name) and len(step.stores) == 1:
                text = self.aligned(body, axes)
            else:
                text = self.owned(body, axes)
            values.append(text if len(step.stores) == 1 or is_atom(text) else self.assign(text))
        for store, text in zip(step.stores, values):
            self.emit(f"{store.target.name}{'[...]' * self.is_weight(store.target.name)} = {bare(text)}")

    def owned(self, body: Node, axes: Sequence[Node]) -> str:
        """A float64 array in row-major order that nothing else refers to."""
        shape, text = self.shape_over(axes), self.aligned(body, axes)
        if not body.axes:
            return f"np.zeros({shape})" if algebra.is_zero(body) else f"np.full({shape}, {bare(text)}, np.float64)"
        if len(body.axes) < len(axes):
            return f"np.full({shape}, {bare(text)}, np.float64)"
        computed = (
            body.op in ("add", "sub", "mul", "div", "call", "max", "min", "reduce")
            or body.op in ("select", "mask")
            and body.args[0].axes
        )
        fresh = (
            computed
            and self.routine.uses[body] <= 1
            and self.find(body) not in self.views
            and self.home(body) is self.block
        )
        return (
            f"np.ascontiguousarray({bare(text)}, np.float64)"
            if fresh
            else f'np.array({bare(text)}, np.float64, order="C")'
        )

    def write_patch(self, node: Node) -> str:
        domain, stem, (value, cell) = bound_axes(node), self.names.fresh("patch"), node.args[1:3]
        with self.at(self.block, operand_guard(node, 1, self.guard)):
            name = self.variable(value) if value.op == "read" else self.value(value)
            self.emit(f"{stem} = {bare(self.aligned(value, domain, name + '.copy()' * (name in self.views)))}")
            for position in _subscripts(cell, domain) or [cell]:
                if position.op != "axis":
                    self.variable(position)
        return stem

    def store_patch(self, step: Step) -> None:
        patch, target = step.node, step.stores[0].target
        values, domain, cell = self.value(patch), bound_axes(patch), patch.args[2]
        with self.at(self.block, operand_guard(patch, 1, self.guard)):
            subscripts = _subscripts(cell, domain)
            if len(subscripts) == len(target.new.sizes):
                at = ", ".join(":" if position.axes else bare(self.value(position)) for position in subscripts)
                self.emit(f"{target.name}[{at}] = {values}")
            else:
                self.emit(f"{target.name}.ravel()[{bare(self.spread(cell, domain))}] = {values}")
            if target.is_trace:
                self.emit(f"{self.live_of(target.old)}.add({bare(self.value(cell))})")

    def store_live(self, step: Step) -> None:
        _, trace, _, cell = step.node.args
        live, block = self.live_of(trace), Block(self.block, self.guard, [cell])
        chosen = self.assign(f"{live}.cells", "cells")
        block.values[_selection(cell)], self.lengths[cell] = [((), chosen)], f"{live}.count()"
        with self.at(block, self.guard):
            bodies = [store.node.args[2] for store in step.stores]
            inner = walk(bodies, lambda node: bool(node.axes) and not (node.op == "read" and position_of(node) is cell))
            if cell in inner:
                block.values[cell] = [((), self.assign(f"{live}.positions()", "positions"))]
            values = [self.variable(body) for body in bodies]
            values = [self.assign(f"{name}.copy()") if name in self.views else name for name in values]
            self.emit(*(f"{store.target.name}.ravel()[{chosen}] = {x}" for store, x in zip(step.stores, values)))
        self.emit(*block.lines())
        for store in step.stores:
            if store.target.old is trace:
                self.emit(f"{live}.prune({store.target.name})")

    def forget_live(self, live: str) -> None:
        self.emit(f"{live}.forget()")


def _freed(lines: list[str], temporaries: set[str]) -> list[str]:
    """Deletes each temporary after its last use, so that the next one takes memory that is warm."""
    made = {line.partition(" = ")[0] for line in lines} & temporaries
    last = {word: number for number, line in enumerate(lines) for word in re.findall(r"\w+", line) if word in made}
    ending: dict[int, list[str]] = {}
    for name, number in last.items():
        ending.setdefault(number, []).append(name)
    result, dead = [], list[str]()
    for number, line in enumerate(lines):
        if dead and not line.startswith((" ", "else")):
            result.append(f"del {', '.join(dead)}")
            dead = []
        result.append(line)
        dead += ending.get(number, ())
    return result


def _selection(cell: Node) -> Node:
    """The key under which a pass over a trace keeps its subscript: a slice, or an array of cells."""
    return make("selection", (cell,))


def _subscripts(cell: Node, domain: tuple[Node, ...]) -> tuple[Node, ...]:
    """A cell's coordinates, if each is a number or a whole axis."""
    coordinates = cell.args[: len(cell.args) // 2] if cell.op == "flat" else (cell,)
    return coordinates if tuple(position for position in coordinates if position.axes) == domain else ()

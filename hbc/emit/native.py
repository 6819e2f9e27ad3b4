"""Writes a routine as scalar loops over flat arrays, for Numba. The loops call nothing that takes an array."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import NamedTuple

from hbc.emit.writer import INDENT, Block, Names, Writer, bare, indented
from hbc.ir.algebra import compare, conjuncts, factors_of, position_of, read
from hbc.ir.integers import ZERO, axis, cells, extent, flat, index
from hbc.ir.node import CHEAP_CALLS, LARGEST_SIZE, Complaint, Node, bound_axes, make, walk
from hbc.ir.tensors import table
from hbc.limits import deep
from hbc.optimise import Input, Routine
from hbc.optimise.guards import depth_of, operand_guard
from hbc.optimise.reuse import sibling_scatters, used_by_several_loops
from hbc.optimise.steps import Step

_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "mod": "%", "quotient": "//"}
_INFIX |= {"eq": "==", "lt": "<", "le": "<=", "or": "|", "and": "&"}
NUMPY_CALLS = {"ln": "log", "round": "rint", "asin": "arcsin", "acos": "arccos", "atan": "arctan"}
# A trace is passed over whole when it is this small, or when over one cell in this many is live.
_SMALL_TRACE, _DENSE_ABOVE, _SPARSE_BELOW = 32, 6, 12
_WHOLE_TAG = -2
_ACCUMULATES = {"sum": "+", "any": "|", "all": "&"}
_SLOW_OR_UNSAFE = re.compile(r"\[|\*\*|%|//|_uniform|np\.(?!float64|int64|inf|nan|floor)")


class Fragment(NamedTuple):
    """`setup` allocates scratch arrays, and may run once for many runs of `body`.

    Each result is a variable with its sizes; one with sizes is a flat array that the next run overwrites.
    """

    setup: list[str]
    body: list[str]
    results: list[tuple[str, tuple[str, ...]]]
    allocates: bool


def chosen(test: str, x: str, y: str) -> str:
    """A branch only where a side loads or is slow: Numba takes twice as long to compile code full of branches."""
    if _SLOW_OR_UNSAFE.search(x + y):
        return f"({x} if {test if ' if ' in test else bare(test)} else {y})"
    return f"_select({bare(test)}, {bare(x)}, {bare(y)})"


def _is_given(node: Node) -> bool:
    return node.op == "read" and node.args[0].op == "array" and node.args[0].attr.role == "param"


class NativeWriter(Writer):
    """`fail` gives the statements for a failed check. Arrays whose sizes follow from `steady` inputs go to `setup`."""

    vectorised = False

    def __init__(
        self,
        routine: Routine,
        inputs: Mapping[Input, str],
        names: Names,
        tables: dict[Node, str],
        fail: Callable[[Complaint], list[str]],
        steady: Collection[Input] | None = None,
    ) -> None:
        super().__init__(routine, inputs, names, tables)
        self.fail, self.steady = fail, inputs if steady is None else steady
        self.setup = Block(None, ())
        self.allocates = False
        self.in_registers: set[str] = set()
        self.shared = used_by_several_loops(list(routine.guards))
        self.storing: set[Node] = set()

    @deep
    def fragment(self) -> Fragment:
        results = []
        for node, name in zip(self.routine.results, self.write()):
            if node.shape is not None and (name in self.in_registers or node.op in ("array", "literal", "carry")):
                source, name = name, self.allocated(node.sizes, "result")
                self.copy(name, source, node.sizes)
            results.append((name, tuple(self.variable(size) for size in node.shape or ())))
        return Fragment(self.setup.lines(), self.top.lines(), results, self.allocates)

    # Loops and memory

    @contextmanager
    def over(self, axes: Sequence[Node]) -> Iterator[None]:
        """A nest of loops, the last axis innermost."""
        axes = [variable for variable in axes if variable is not ZERO]
        if not axes:
            yield
            return
        name = self.names.fresh("i")
        with (
            self.counting(axes[0], name, f"for {name} in range({bare(self.value(extent(axes[0])))}):"),
            self.over(axes[1:]),
        ):
            yield

    @contextmanager
    def counting(self, variable: Node, name: str, *header: str) -> Iterator[None]:
        block = Block(self.block, self.guard, [variable])
        block.values[variable] = [((), name)]
        with self.at(block, self.guard):
            yield
        self.emit(*header, *indented(block.lines()))

    @contextmanager
    def over_cells(self, axes: Sequence[Node], bodies: Sequence[Node]) -> Iterator[str]:
        """Loops over a table and gives the position in it: in one flat loop if it can, which vectorises better."""
        shape = [extent(variable) for variable in axes]
        position = flat(axes, shape)
        inner = walk(bodies, lambda node: bool(node.axes) and not bound_axes(node) and node.op != "read")
        ends = [node for node in inner if node.axes and (node.op in ("read", "axis") or bound_axes(node))]
        if position.op == "flat" and all(node.op == "read" and position_of(node) is position for node in ends):
            name = self.names.fresh("i")
            block = Block(self.block, self.guard, axes)
            block.values[position] = [((), name)]
            count = bare(self.value(cells(shape)))
            with self.at(block, self.guard):
                yield name
            self.emit(f"for {name} in range({count}):", *indented(block.lines()))
        else:
            with self.over(axes):
                yield self.variable(position)

    def backwards(self, counter: str, length: str) -> list[str]:
        # LLVM vectorises no loop inside one whose rows it sees going down in memory. The mask hides that.
        taken = self.names.fresh("taken")
        return [f"for {taken} in range({length}):", f"{INDENT}{counter} = ({length} - 1 - {taken}) & 0x{2**52 - 1:X}"]

    def cell(self, array: str, position: str) -> str:
        if array in self.in_registers:
            return array
        # An unsigned index spares Numba the test for a negative one.
        return f"{array}[{position}]" if position.isdigit() else f"{array}[_u({bare(position)})]"

    def buffer(self, shape: Sequence[Node], stem: str) -> str:
        if cells(shape).attr == 1:
            self.in_registers.add(name := self.names.fresh(stem))
            return name
        return self.allocated(shape, stem)

    def allocated(self, shape: Sequence[Node], stem: str, dtype: str = "") -> str:
        return self.allocate(self.names.fresh(stem), shape, dtype)

    def allocate(self, name: str, shape: Sequence[Node], dtype: str) -> str:
        self.allocates = True
        leaves = [node for node in walk(shape) if node.op in ("input", "array") or node.loops]
        steady = all(node.op == "input" and node.attr in self.steady for node in leaves)
        top, self.top = self.top, self.setup if steady else self.top
        with self.at(*((self.setup, ()) if steady else (self.block, self.guard))):
            sizes = [self.value(size) for size in shape if size.attr != 1]
            count = f"_count({' * '.join(['1.0', *sizes])})" if len(sizes) > 1 else bare(sizes[0]) if sizes else "1"
            self.emit(f"{name} = np.empty({count}{dtype and f', np.{dtype}'})")
        self.top = top
        return name

    def copy(self, target: str, source: str, shape: Sequence[Node], offset: str = "") -> None:
        each = axis(cells(shape), _WHOLE_TAG)
        with self.over([each]):
            at = self.variable(each)
            self.emit(f"{self.cell(target, f'{offset} + {at}' if offset else at)} = {self.cell(source, at)}")

    def record(self, history: str, counter: str, carry: str, shape: Sequence[Node]) -> None:
        self.copy(history, carry, shape, f"{counter} * {self.value(cells(shape))}")

    # Checks

    def failure(self, complaint: Complaint) -> list[str]:
        return self.fail(complaint)

    def check(self, node: Node) -> None:
        condition = node.args[0]
        if condition.op == "ran":
            self.value(condition)
            return
        if condition.axes:
            # With no exit inside it, the loop vectorises.
            holds = self.assign("True", "ok")
            with self.over_cells(condition.axes, [condition]):
                self.emit(f"{holds} &= {bare(self.value(condition))}")
        else:
            holds = self.value(condition)
        if lines := self.failure(node.attr):
            self.emit(f"if not {holds}:", *indented(lines))

    # Expressions

    def real(self, node: Node) -> str:
        if node.op == "const" and node.kind != "real":
            return f"({float(node.attr)})" if node.attr < 0 else str(float(node.attr))
        return self.value(node) if node.kind == "real" else f"np.float64({bare(self.value(node))})"

    def numeric(self, node: Node) -> str:
        return f"np.int64({bare(self.value(node))})" if node.kind == "bool" else self.value(node)

    def expression(self, node: Node) -> str:
        op, args = node.op, node.args
        if self.worth_storing(node):
            self.storing.add(node)
            entry = self.value(read(table(node, node.axes), node.axes))
            self.storing.remove(node)
            return f"({entry} != 0)" if node.kind == "bool" else entry
        if op in _INFIX:
            write = self.value if node.kind == "bool" else self.real if node.kind == "real" else self.numeric
            return "(" + f" {_INFIX[op]} ".join(map(write, args)) + ")"
        return str(getattr(self, f"write_{op}")(node))

    def like(self, node: Node) -> Callable[[Node], str]:
        return {"real": self.real, "int": self.numeric, "bool": self.value}[node.kind]

    def write_neg(self, node: Node) -> str:
        return f"(-{self.like(node)(node.args[0])})"

    def write_not(self, node: Node) -> str:
        inner = node.args[0]
        if inner.op == "eq" and not self.find(inner):
            return f"({self.value(inner.args[0])} != {self.value(inner.args[1])})"
        return f"(not {self.value(inner)})"

    def write_known(self, node: Node) -> str:
        return f"({(x := self.variable(node.args[0]))} == {x})"

    def write_normal(self, node: Node) -> str:
        x = self.variable(node.args[0])
        return chosen(f"abs({x}) < {sys.float_info.min}", "0.0", self.real(node.args[0]))

    def write_pow(self, node: Node) -> str:
        base, exponent = node.args
        return f"({self.real(base)} ** {self.numeric(exponent) if exponent.low >= 0 else self.real(exponent)})"

    def write_max(self, node: Node) -> str:
        names = [self.variable(arg) for arg in node.args]
        x, y = (self.like(node)(arg) for arg in node.args)
        return chosen(self.beats(node.op, names[0], names[1], node.args[0].kind == "real"), x, y)

    write_min = write_max

    def beats(self, op: str, x: str, y: str, may_be_nan: bool) -> str:
        test = f"{x} {'>' if op == 'max' else '<'} {y}"
        return f"({test}) | ({x} != {x})" if may_be_nan else test

    def write_call(self, node: Node) -> str:
        return f"np.{NUMPY_CALLS.get(node.attr, node.attr)}({bare(self.real(node.args[0]))})"

    def write_select(self, node: Node) -> str:
        condition, write = self.value(node.args[0], named=not node.args[0].axes), self.like(node)
        other = (
            self.operand(node, 2, write) if node.op == "select" else {"real": "0.0", "int": "0"}.get(node.kind, "False")
        )
        return chosen(condition, self.operand(node, 1, write), other)

    write_mask = write_within = write_select

    def write_join(self, node: Node) -> str:
        position, first, _, x, y = node.args
        # Each part is read under its own test, which lets LLVM drop the clamp on its index.
        before, self.lazy = self.lazy, True
        text = (
            f"({self.like(node)(x)} if _u({self.value(position)}) < _u({self.value(first)}) else {self.like(node)(y)})"
        )
        self.lazy = before
        return text

    def write_valid(self, node: Node) -> str:
        x, size = self.unconverted(node.args[0]), self.variable(node.args[1])
        if node.args[0].kind == "int":
            return f"(_u({x}) < _u({size}))"
        same = f"({self.variable(index(*node.args))} == {x})"
        return same if node.args[1].low else f"({same} & ({size} > 0))"

    def unconverted(self, node: Node) -> str:
        """An entry of a parameter in the type that it came with, so that an integer index stays an integer."""
        if not _is_given(node):
            return self.variable(node)
        return self.variable(make("entry", node.args))

    def write_entry(self, node: Node) -> str:
        return self.cell(self.value(node.args[0]), self.value(position_of(node)))

    def write_index(self, node: Node) -> str:
        x, size = self.unconverted(node.args[0]), self.variable(node.args[1])
        if node.args[0].kind == "int":
            return chosen(f"_u({x}) < _u({size})", x, "0")
        return chosen(f"({x} >= 0) & ({x} < {size})", f"np.int64({x})", "0")

    def write_size(self, node: Node) -> str:
        return f"(int({(x := self.variable(node.args[0]))}) if ({x} >= 0) & ({x} <= {LARGEST_SIZE}) else 0)"

    def write_flat(self, node: Node) -> str:
        count = len(node.args) // 2
        outer, last = flat(node.args[: count - 1], node.args[count:-1]), node.args[count - 1]
        return f"({self.value(outer)} * {self.value(node.args[-1])} + {self.value(last)})"

    def write_part(self, node: Node) -> str:
        cell, *sizes = node.args
        text = f"_u({self.value(cell)})"
        if later := sizes[node.attr + 1 :]:
            text += f" // _u({bare(self.value(cells(later)))})"
        return f"np.int64({text}{f' % _u({bare(self.value(sizes[node.attr]))})' * bool(node.attr)})"

    def write_read(self, node: Node) -> str:
        entry = self.write_entry(node)
        # A register changes as its loop goes on, so it is copied.
        text = f"np.float64({entry})" if _is_given(node) or entry in self.in_registers else entry
        # A load inside a conditional expression would keep its loop from vectorising.
        return self.assign(text, self.name_of(node)) if node.axes and not self.lazy else text

    def write_uniform(self, node: Node) -> str:
        key, *counters = (f"_u({bare(self.value(arg))})" for arg in node.args)
        offset, *strides = (f"_u({word - 2**64 * (word >= 2**63)})" for word in node.attr)
        return f"_uniform({' + '.join([key, offset, *map(' * '.join, zip(counters, strides))])})"

    def worth_storing(self, node: Node) -> bool:
        """Whether a costly node would be computed again and again: by several loops, or by one that it ignores."""
        slow = node.op == "reduce" or node.op == "pow" or (node.op == "call" and node.attr not in CHEAP_CALLS)
        if not slow or not node.axes or node in self.storing or any(variable.attr < 0 for variable in node.axes):
            return False
        if node in self.shared:
            return True
        bound: set[Node] = set()
        for block in self.block.nest():
            if block.loop:
                return block.loop > depth_of(node)
            if any(variable not in node.axes or variable in bound for variable in block.axes if variable is not ZERO):
                return True
            bound.update(block.axes)
        return False

    def write_reduce(self, node: Node) -> str:
        op, (body, *axes) = node.attr, node.args
        counts = op == "sum" and body.kind == "bool"
        start = {"sum": "0" if counts else "0.0", "max": "-np.inf", "min": "np.inf", "any": "False", "all": "True"}[op]
        total = self.assign(start, self.name_of(node))
        unordered = self.assign("False", "nan") if op in ("max", "min") and body.kind == "real" else ""
        with self.over_cells(axes, [body]):
            if op in ("max", "min"):
                # Testing for NaN on the side keeps the comparison one instruction.
                x = self.variable(body)
                self.emit(f"{total} = {chosen(self.beats(op, x, total, False), self.real(body), total)}")
                self.emit(*[f"{unordered} |= {x} != {x}"] * bool(unordered))
            elif op == "sum" and extent(axes[-1]).op != "const" and len(factors_of(body)) > 1:
                self.emit(f"{total} = _add_in_any_order({total}, {bare(self.real(body))})")
            else:
                write = self.value if op != "sum" else self.numeric if counts else self.real
                self.emit(f"{total} {_ACCUMULATES[op]}= {bare(write(body))}")
        if unordered:
            self.emit(f"{total} = {chosen(unordered, 'np.nan', total)}")
        return f"float({total})" if counts else total

    def write_draw(self, node: Node) -> str:
        weights, threshold, variable = node.args
        left, choice = self.variable(threshold), self.assign("0", "choice")
        passed = self.assign("0.0", "passed")
        with self.over([variable]):
            self.emit(f"{passed} += {bare(self.real(weights))}", f"{choice} = {self.variable(variable)}")
            self.emit(f"if {passed} > {left}:", INDENT + "break")
        return choice

    def write_table(self, node: Node) -> str:
        body, *axes = node.args
        name = self.allocated(node.sizes, "keys", "int64")
        with self.over_cells(axes, [body]) as position:
            self.emit(f"{self.cell(name, position)} = {bare(self.value(body))}")
        return name

    def write_scatter(self, node: Node) -> str:
        _, position, *axes = node.args
        scatters = [node, *(other for other in sibling_scatters(node, self.routine.guards) if not self.find(other))]
        names, each = [self.allocated(node.sizes, "scattered") for _ in scatters], axis(cells(node.sizes), _WHOLE_TAG)
        with self.over([each]):
            self.emit(*(f"{self.cell(name, self.variable(each))} = 0.0" for name in names))
        with self.nonempty(cells(node.sizes)), self.over(axes):
            for scatter, name in zip(scatters, names):
                cell, x = self.cell(name, self.variable(position)), bare(self.real(scatter.args[0]))
                self.emit(f"{cell} += {x}" if scatter.attr == "sum" else f"{cell} = max({cell}, {x})")
        for scatter, name in zip(scatters[1:], names[1:]):
            self.remember(scatter, name)
        return names[0]

    @contextmanager
    def nonempty(self, size: Node) -> Iterator[None]:
        some = compare("lt", ZERO, size)
        with self.at(self.block, self.within(tuple((part, True) for part in conjuncts(some)))):
            yield

    def write_match(self, node: Node) -> str:
        self.allocates = True
        return f"_bins({', '.join(map(self.value, node.args))})"

    # Stores

    def store_copy(self, step: Step) -> None:
        target, source = step.stores[0].target, self.value(step.node)
        is_carry = target.old is not None and target.old.op == "carry" and target.name not in self.inputs.values()
        scratch = step.node.op == "table" and step.node is target.new and self.home(step.node) is self.block
        if is_carry and scratch and self.routine.uses[step.node] <= 2 and not self.in_registers & {target.name, source}:
            self.emit(f"{target.name}, {source} = {source}, {target.name}")
            self.remember(step.node, target.name)
        else:
            self.copy(target.name, source, step.node.sizes)

    def store_dense(self, step: Step) -> None:
        bodies = [store.node.args[0] for store in step.stores]
        with self.over_cells(step.node.args[1:], bodies) as position:
            recorded = [store.node is store.target.new and store.target.name in self.histories for store in step.stores]
            values = self.stored(step, bodies, position, any(recorded))
            for store, x in compress(zip(step.stores, values), recorded):
                history, counter = self.histories.pop(store.target.name)
                row = f"{counter} * {self.value(cells(store.node.sizes))}"
                self.emit(f"{self.cell(history, f'{row} + {position}')} = {x}")

    def stored(self, step: Step, bodies: Sequence[Node], position: str, reused: bool = True) -> list[str]:
        if len(bodies) > 1 or reused:
            for body in bodies:
                self.variable(body)
        values = [bare(self.real(body)) for body in bodies]
        self.emit(*(f"{self.cell(store.target.name, position)} = {x}" for store, x in zip(step.stores, values)))
        return values

    def write_patch(self, node: Node) -> str:
        """Stages a patch's values and positions, in buffers that share the stem which this gives."""
        domain, stem = bound_axes(node), self.names.fresh("patch")
        parts, shape = node.args[1:3], [extent(variable) for variable in domain]
        buffers = [f"{stem}_{k}" for k in range(len(parts))]
        self.names.taken.update(buffers)
        self.in_registers.update(() if domain else buffers)
        with self.at(self.block, operand_guard(node, 1, self.guard)):
            for k, buffer in enumerate(buffers if domain else ()):
                self.allocate(buffer, shape, "int64" if k else "")
            with self.over_cells(domain, parts) as sample:
                for k, (buffer, part) in enumerate(zip(buffers, parts)):
                    self.emit(f"{self.cell(buffer, sample)} = {bare(self.value(part) if k else self.real(part))}")
        return stem

    def store_patch(self, step: Step) -> None:
        patch, target = step.node, step.stores[0].target
        domain, staged = bound_axes(patch), self.value(patch)
        with self.at(self.block, operand_guard(patch, 1, self.guard)), self.over_cells(domain, []) as sample:
            value, position = (self.cell(f"{staged}_{k}", sample) for k in range(2))
            position = position if position.isidentifier() else self.assign(position, "cell")
            self.emit(f"{self.cell(target.name, position)} = {value}")
            if target.is_trace:
                live, size = self.live_of(target.old), self.value(cells(target.new.sizes))
                count, listed = f"{live}[0]", self.cell(live, f"1 + {size} + {position}")
                add = [f"{listed} = 1", f"{count} += 1", f"{self.cell(live, count)} = {position}"]
                self.emit(f"if {count} >= 0 and {listed} == 0:", *indented(add))

    def store_live(self, step: Step) -> None:
        """The live set is [count, cells…, a flag for each cell…]. A count of −1 says that it is not being kept."""
        _, trace, _, variable = step.node.args
        live, size, z = self.live_of(trace), self.variable(extent(variable)), self.value(trace)
        bodies = [store.node.args[2] for store in step.stores]
        own = next((k for k, store in enumerate(step.stores) if store.target.old is trace), None)
        kept, cell, slot = self.assign("0", "kept"), self.names.fresh("cell"), self.names.fresh("slot")
        flag, keep = self.cell(live, f"1 + {size} + {cell}"), [f"{kept} += 1", f"{self.cell(live, kept)} = {cell}"]
        sparse, dense = Block(self.block, self.guard, [variable]), Block(self.block, self.guard, [variable])
        for block in (sparse, dense):
            block.values[variable] = [((), cell)]
            with self.at(block, self.guard):
                values = self.stored(step, bodies, cell)
                if own is not None and block is dense:
                    self.emit(f"{kept} += np.int64({values[own]} != 0)")
                elif own is not None:
                    self.emit(f"if {values[own]} != 0:", *indented(keep), "else:", f"{INDENT}{flag} = 0")
        listed = [
            f"for {slot} in range(1, {live}[0] + 1):",
            *indented([f"{cell} = {self.cell(live, slot)}", *sparse.lines()]),
        ]
        whole = [f"for {cell} in range({size}):", *indented(dense.lines())]
        if own is not None:
            listed.append(f"{live}[0] = {kept} if {kept} * {_DENSE_ABOVE} <= {size} else -1")
            found = [f"{flag} = np.int64({self.cell(z, cell)} != 0)", f"if {self.cell(z, cell)} != 0:", *indented(keep)]
            rebuild = [f"{kept} = 0", f"for {cell} in range({size}):", *indented(found), f"{live}[0] = {kept}"]
            whole += [f"if {size} > {_SMALL_TRACE} and {kept} * {_SPARSE_BELOW} <= {size}:", *indented(rebuild)]
        self.emit(f"if {live}[0] >= 0:", *indented(listed), "else:", *indented(whole))

    def forget_live(self, live: str) -> None:
        self.emit(f"{live}[0] = -1")

"""Each kind of node as scalar code for Numba. It calls nothing that takes an array, save to hash a batch."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hbc.emit.loops import WHOLE_TAG, LoopWriter
from hbc.emit.writer import INDENT, INFIX, NUMPY_CALLS, bare, conditional
from hbc.ir.algebra import add, compare, conjuncts, factors_of, mul, position_of, read
from hbc.ir.integers import ZERO, axis, cells, const, extent, index, row_and_column
from hbc.ir.node import CHEAP_CALLS, LARGEST_SIZE, Node, make
from hbc.ir.sums import selection
from hbc.ir.tensors import table
from hbc.optimise.guards import depth_of
from hbc.optimise.reuse import sibling_scatters

_STARTS = {"sum": "0.0", "max": "-np.inf", "min": "np.inf", "any": "False", "all": "True"}
_ACCUMULATES = {"sum": "+", "any": "|", "all": "&"}
_SLOW_OR_UNSAFE = re.compile(r"\[|\*\*|%|//|_uniform|_mod|np\.(?!float64|int64|inf|nan|floor)")


def _is_given(node: Node) -> bool:
    return node.op == "read" and node.args[0].op == "array" and node.args[0].attr.role == "param"


class ScalarWriter(LoopWriter):
    def chosen(self, test: str, x: str, y: str) -> str:
        """A branch only where a side loads or is slow: Numba takes twice as long to compile code full of branches."""
        if _SLOW_OR_UNSAFE.search(x + y):
            return conditional(test, x, y)
        return f"_select({bare(test)}, {bare(x)}, {bare(y)})"

    def below(self, x: str, size: str) -> str:
        return f"(_u({bare(x)}) < _u({bare(size)}))"

    def cast(self, text: str, kind: str) -> str:
        return f"np.{'float64' if kind == 'real' else 'int64'}({bare(text)})"

    def real(self, node: Node) -> str:
        if node.op == "const" and node.kind != "real":
            return f"({float(node.attr)})" if node.attr < 0 else str(float(node.attr))
        return self.value(node) if node.kind == "real" else self.cast(self.value(node), "real")

    def numeric(self, node: Node) -> str:
        return self.cast(self.value(node), "int") if node.kind == "bool" else self.value(node)

    def expression(self, node: Node) -> str:
        op, args = node.op, node.args
        if self.worth_storing(node):
            self.storing.add(node)
            entry = self.value(read(table(node, node.axes), node.axes))
            self.storing.remove(node)
            return f"({entry} != 0)" if node.kind == "bool" else entry
        if op == "mod" and node.kind == "real" and self.compiled:
            return f"_mod({', '.join(bare(self.real(arg)) for arg in args)})"
        if op in INFIX:
            write = self.value if node.kind == "bool" else self.real if node.kind == "real" else self.numeric
            return "(" + f" {INFIX[op]} ".join(map(write, args)) + ")"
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
        return self.chosen(f"abs({x}) < {sys.float_info.min}", "0.0", self.real(node.args[0]))

    def write_pow(self, node: Node) -> str:
        base, exponent = node.args
        return f"({self.real(base)} ** {self.numeric(exponent) if exponent.low >= 0 else self.real(exponent)})"

    def write_max(self, node: Node) -> str:
        names = [self.variable(arg) for arg in node.args]
        x, y = (self.like(node)(arg) for arg in node.args)
        return self.chosen(self.beats(node.op, names[0], names[1], node.args[0].kind == "real"), x, y)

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
        return self.chosen(condition, self.operand(node, 1, write), other)

    write_mask = write_within = write_select

    def write_absent(self, node: Node) -> str:
        return "0.0" if node.kind == "real" else "0"

    def write_join(self, node: Node) -> str:
        position, first, _, x, y = node.args
        # Each part is read under its own test, which lets LLVM drop the clamp on its index.
        before, self.lazy = self.lazy, True
        text = conditional(self.below(self.value(position), self.value(first)), self.like(node)(x), self.like(node)(y))
        self.lazy = before
        return text

    def write_valid(self, node: Node) -> str:
        x, size = self.unconverted(node.args[0]), self.variable(node.args[1])
        if node.args[0].kind == "int":
            return self.below(x, size)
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
            return self.chosen(self.below(x, size), x, "0")
        return self.chosen(f"({x} >= 0) & ({x} < {size})", self.cast(x, "int"), "0")

    def write_size(self, node: Node) -> str:
        return f"(int({(x := self.variable(node.args[0]))}) if ({x} >= 0) & ({x} <= {LARGEST_SIZE}) else 0)"

    def write_flat(self, node: Node) -> str:
        row, width, column = row_and_column(node)
        return f"({self.value(row)} * {self.value(width)} + {self.value(column)})"

    def write_part(self, node: Node) -> str:
        cell, *sizes = node.args
        text = f"_u({self.value(cell)})"
        if later := sizes[node.attr + 1 :]:
            text += f" // _u({bare(self.value(cells(later)))})"
        return f"np.int64({text}{f' % _u({bare(self.value(sizes[node.attr]))})' * bool(node.attr)})"

    def write_read(self, node: Node) -> str:
        entry = self.write_entry(node)
        # A register changes as its loop goes on, so it is copied.
        text = self.cast(entry, "real") if _is_given(node) or entry in self.in_registers else entry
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
        start = "0" if counts else _STARTS[op]
        total = self.assign(start, self.name_of(node))
        unordered = self.assign("False", "nan") if op in ("max", "min") and body.kind == "real" else ""
        with self.over_cells(axes, [body]):
            if op in ("max", "min"):
                # Testing for NaN on the side keeps the comparison one instruction.
                x = self.variable(body)
                self.emit(f"{total} = {self.chosen(self.beats(op, x, total, False), self.real(body), total)}")
                self.emit(*[f"{unordered} |= {x} != {x}"] * bool(unordered))
            elif (
                op == "sum"
                and self.compiled
                and extent(axes[-1]).op != "const"
                and len(factors_of(selection(op, body)[1])) > 1
            ):
                self.emit(f"{total} = _add_in_any_order({total}, {bare(self.real(body))})")
            else:
                write = self.value if op != "sum" else self.numeric if counts else self.real
                self.emit(f"{total} {_ACCUMULATES[op]}= {bare(write(body))}")
        if unordered:
            self.emit(f"{total} = {self.chosen(unordered, 'np.nan', total)}")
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
        names, each = [self.allocated(node.sizes, "scattered") for _ in scatters], axis(cells(node.sizes), WHOLE_TAG)
        with self.over([each]):
            for scatter, name in zip(scatters, names):
                self.emit(f"{self.cell(name, self.variable(each))} = {_STARTS[scatter.attr]}")
        with self.nonempty(cells(node.sizes)), self.over(axes):
            for scatter, name in zip(scatters, names):
                cell, x = self.cell(name, self.variable(position)), bare(self.real(scatter.args[0]))
                self.emit(f"{cell} += {x}" if scatter.attr == "sum" else f"{cell} = np.{scatter.attr}imum({cell}, {x})")
        for scatter, name in zip(scatters[1:], names[1:]):
            self.remember(scatter, name)
        return names[0]

    @contextmanager
    def nonempty(self, size: Node) -> Iterator[None]:
        some = compare("lt", ZERO, size)
        with self.at(self.block, self.within(tuple((part, True) for part in conjuncts(some)))):
            yield

    def write_match(self, node: Node) -> str:
        slots = add(mul(const(8), cells(node.args[0].sizes)), const(4))
        scratch = [self.allocated([slots], "owners", "int32"), self.allocated(node.sizes, "bins", "int64")]
        self.emit(f"_bin({', '.join([*map(self.value, node.args), *scratch])})")
        return scratch[1]

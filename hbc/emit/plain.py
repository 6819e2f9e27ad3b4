"""The native loops in plain Python. Over a handful of entries they beat NumPy, which pays by the call."""

from __future__ import annotations

from collections.abc import Sequence

from hbc.emit.native import NativeWriter
from hbc.emit.writer import NUMPY_CALLS, Writer, bare, conditional, python_division
from hbc.ir.algebra import add, compare, mul, product
from hbc.ir.integers import ZERO, const, extent
from hbc.ir.node import Node, bound_axes, walk
from hbc.optimise import Routine

# Up to this many entries a pass, on average, plain loops are the quicker.
_SHORT = 10
_SAFE_BELOW = {"exp": 700, "expm1": 700, "floor": 2**52, "ceil": 2**52}


def too_long(routine: Routine) -> Node | None:
    """The test that a call is too large for plain loops, or None if they never suit it."""
    nodes = list(routine.guards)
    if any(node.op == "scatter" or node.op == "array" and node.attr.role != "weight" for node in nodes):
        return None
    if any(source.role == "live" for source in routine.inputs):
        return None
    binders = [node for node in nodes if bound_axes(node) or node.op == "check"]
    passes = [
        [extent(axis) for axis in dict.fromkeys((*node.axes, *bound_axes(node), *node.args[0].axes))]
        for node in binders
    ]
    passes = [sizes for sizes in passes if sizes]
    # A lone reduction of a row is one quick call to NumPy.
    if len(passes) < 2:
        return None
    copied = [*routine.results, *(step.node for step in routine.steps() if step.kind not in ("patch", "run"))]
    copied += [node for node in nodes if node.op == "history" or node.op == "carry" and node.loops - _in_place(routine)]
    passes += [list(node.shape) for node in copied if node.shape]
    total = ZERO
    for sizes in passes:
        total = add(total, product(sizes))
    if any(part.loops or part.op == "loop" for part in walk([total])):
        return None
    return compare("lt", mul(const(_SHORT), const(len(passes))), total)


def _in_place(routine: Routine) -> set[int]:
    """The numbers of the loops whose only carry is a weight."""
    loops = [step.node.args[0] for step in routine.steps() if step.kind == "run"]
    return {loop.attr[1] for loop in loops if loop.attr[2] == 1}


class PlainWriter(NativeWriter):
    compiled = False

    def backwards(self, counter: str, length: str) -> list[str]:
        return Writer.backwards(self, counter, length)

    def cell(self, array: str, position: str) -> str:
        return array if array in self.in_registers else f"{array}[{bare(position)}]"

    def value(self, node: Node, named: bool = False) -> str:
        # A memory view gives Python numbers, where an array gives NumPy's.
        return super().value(node, named) + ".data" * (node.op == "literal")

    def storage(self, sizes: Sequence[str], dtype: str) -> str:
        return f"[0.0] * ({' * '.join(sizes)})"

    def chosen(self, test: str, x: str, y: str) -> str:
        return conditional(test, x, y)

    def below(self, x: str, size: str) -> str:
        return f"(0 <= {x} < {size})"

    def cast(self, text: str, kind: str) -> str:
        return f"{'float' if kind == 'real' else 'int'}({bare(text)})"

    def expression(self, node: Node) -> str:
        return python_division(self, node) or super().expression(node)

    def write_pow(self, node: Node) -> str:
        return f"_quiet(np.power, {', '.join(bare(self.value(arg)) for arg in node.args)})"

    def write_call(self, node: Node) -> str:
        x, name = self.variable(node.args[0]), NUMPY_CALLS.get(node.attr, node.attr)
        slow = f"_quiet(np.{name}, {x})"
        if name in ("log", "sqrt"):
            return conditional(f"{x} > 0", f"math.{name}({x})", slow)
        if name in _SAFE_BELOW:
            return conditional(f"abs({x}) < {_SAFE_BELOW[name]}", f"float(math.{name}({x}))", slow)
        return f"abs({self.real(node.args[0])})" if name == "abs" else slow

    def write_part(self, node: Node) -> str:
        cell, *sizes = map(self.variable, node.args)
        return f"({cell} // max(1, {' * '.join(['1', *sizes[node.attr + 1 :]])}) % max(1, {sizes[node.attr]}))"

    def write_uniform(self, node: Node) -> str:
        key, *counters = map(self.value, node.args)
        terms = [f"{counter} * {word:#x}" for counter, word in zip(counters, node.attr[1:])]
        return f"_random({' + '.join([key, f'{node.attr[0]:#x}', *terms])})"

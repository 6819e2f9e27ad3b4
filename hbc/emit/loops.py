"""Scalar loops over flat arrays: their nests, their memory and their checks."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from hbc.emit.writer import INDENT, Block, Names, Writer, bare, indented
from hbc.ir.algebra import position_of
from hbc.ir.integers import ZERO, axis, cells, extent, flat
from hbc.ir.node import Complaint, Node, bound_axes, walk
from hbc.optimise import Input, Routine
from hbc.optimise.reuse import used_by_several_loops

# The tag of an axis that runs over a whole buffer; no formula has an axis with a negative tag.
WHOLE_TAG = -2


class LoopWriter(Writer):
    """`fail` gives the statements for a failed check. Arrays whose sizes follow from `steady` inputs go to `setup`."""

    vectorised = False
    compiled = True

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
            self.emit(f"{name} = {self.storage(sizes or ['1'], dtype)}")
        self.top = top
        return name

    def storage(self, sizes: Sequence[str], dtype: str) -> str:
        count = f"_count({' * '.join(['1.0', *sizes])})" if len(sizes) > 1 else bare(sizes[0])
        return f"np.empty({count}{dtype and f', np.{dtype}'})"

    def copy(self, target: str, source: str, shape: Sequence[Node], offset: str = "") -> None:
        each = axis(cells(shape), WHOLE_TAG)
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

"""Writes a routine for Numba: the stores that fill and update its arrays, in place."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from hbc.emit.scalars import ScalarWriter
from hbc.emit.writer import INDENT, Block, bare, indented
from hbc.ir.integers import cells, extent
from hbc.ir.node import Node, bound_axes
from hbc.limits import deep
from hbc.optimise.guards import operand_guard
from hbc.optimise.steps import Step

# A trace is passed over whole when it is this small, or when over one cell in this many is live.
_SMALL_TRACE, _DENSE_ABOVE, _SPARSE_BELOW = 32, 6, 12


class Fragment(NamedTuple):
    """`setup` allocates scratch arrays, and may run once for many runs of `body`.

    Each result is a variable with its sizes; one with sizes is a flat array that the next run overwrites.
    """

    setup: list[str]
    body: list[str]
    results: list[tuple[str, tuple[str, ...]]]
    allocates: bool


class NativeWriter(ScalarWriter):
    @deep
    def fragment(self) -> Fragment:
        results = []
        for node, name in zip(self.routine.results, self.write()):
            if node.shape is not None and (name in self.in_registers or node.op in ("array", "literal", "carry")):
                source, name = name, self.allocated(node.sizes, "result")
                self.copy(name, source, node.sizes)
            results.append((name, tuple(self.variable(size) for size in node.shape or ())))
        return Fragment(self.setup.lines(), self.top.lines(), results, self.allocates)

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

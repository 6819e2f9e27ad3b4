"""Writes a routine for NumPy: its checks, and the stores that fill and update its arrays."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from hbc.emit.arrays import ArrayWriter, selection_key
from hbc.emit.writer import Block, bare, indented, is_atom
from hbc.ir import algebra
from hbc.ir.algebra import position_of
from hbc.ir.integers import ZERO, cells, coordinates, index
from hbc.ir.node import Complaint, Node, bound_axes, walk
from hbc.limits import deep
from hbc.optimise import Input
from hbc.optimise.guards import operand_guard
from hbc.optimise.steps import Step, Store

_UFUNCS = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide"}


class Body(NamedTuple):
    """If `may_warn`, NumPy must be told not to warn of the ∞ and NaN that IEEE rules give."""

    lines: list[str]
    results: list[str]
    may_warn: bool


class VectorWriter(ArrayWriter):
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
        """Parameters become float64, except those that serve only as indices or flags."""
        numeric = set(self.routine.results)
        for node in reversed(list(walk(self.routine.roots))):
            if node.op == "read":
                numeric.update(node.args[node not in numeric :])
            elif node.op in ("valid", "index", "known", "eq"):
                # Flags add as `or`, which is as good as their sum to a test for zero, and to that alone.
                as_it_came = node.args[0].op != "add" or (node.op == "eq" and node.args[1] is ZERO)
                numeric.update(node.args[as_it_came:])
            elif node.op != "add" or node in numeric or not node.axes:
                numeric.update(node.args)
        for node in self.routine.guards:
            if node in numeric and node.op in ("array", "input") and node.attr.role == "param":
                name = self.inputs[node.attr]
                self.emit(
                    f"{name} = {name}.astype(np.float64, copy=False)" if node.shape else f"{name} = float({name})"
                )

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
            safe, name = index(*condition.args), self.assign(quick + checked, f"{x}_index" * x.isidentifier())
            if self.home(safe) is self.block:
                self.remember(safe, name)
        elif condition.op == "known":
            x = self.variable(condition.args[0])
            self.emit(
                f"if {f'_has_nan({x})' if condition.axes else f'{x} != {x}'}:", *indented(self.failure(complaint))
            )
        else:
            holds = self.value(condition) + ".all()" * bool(condition.axes)
            self.emit(f"if not {holds}:", *indented(self.failure(complaint)))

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
        if len(step.stores) == 1 and self.computed_in_history(step.stores[0]):
            return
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

    def computed_in_history(self, store: Store) -> bool:
        """A scan's carry is computed straight into its row of the history, which it then stands for."""
        name, (body, *axes) = store.target.name, store.node.args
        plain = body.op in _UFUNCS and list(body.axes) == axes and any(arg.kind == "real" for arg in body.args)
        if not plain or not axes or name not in self.histories or store.node is not store.target.new or self.find(body):
            return False
        history, counter = self.histories.pop(name)
        operands = ", ".join(bare(self.aligned(arg, axes)) for arg in body.args)
        self.emit(f"{name} = np.{_UFUNCS[body.op]}({operands}, {history}[{counter}])")
        self.may_warn = True
        return True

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
        block.values[selection_key(cell)], self.lengths[cell] = [((), chosen)], f"{live}.count()"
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


def _subscripts(cell: Node, domain: tuple[Node, ...]) -> tuple[Node, ...]:
    """A cell's coordinates, if each is a number or a whole axis."""
    indices = coordinates(cell)
    return indices if tuple(position for position in indices if position.axes) == domain else ()

"""Rewrites every table as the least work that gives it: a copy or a trace's live cells, then patches."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from hbc.check import Model
from hbc.ir.algebra import both, compare, is_zero, read, select, truth
from hbc.ir.integers import FALSE, TRUE, ZERO, axis, cells, extent, flat, index, parts
from hbc.ir.node import Node, make, walk, with_operands
from hbc.ir.sums import replace, substitute
from hbc.ir.tensors import table, whole
from hbc.ir.windows import window
from hbc.limits import deep
from hbc.lower.lowering import Lowering
from hbc.optimise.additions import additions
from hbc.optimise.routine import Routine, never_empty, updates_of
from hbc.optimise.scatters import as_scatter, for_all_steps, without_idle_mask
from hbc.optimise.steps import Target
from hbc.optimise.touched import is_elementwise, split, value_at
from hbc.optimise.variants import variants_of
from hbc.optimise.verifying import named_pass

_MOST_CHOICES = 3
# A dense formula deeper than this gains too little from having its one-hots patched in afterwards.
_PLAIN = 6
# No lowered formula has an axis with a negative tag, so this one captures nothing.
_CELL_TAG = -1


@named_pass("sparsity")
def sparsified(routine: Routine) -> Routine:
    read_by_updates = walk(routine.roots) if routine.updates and routine.traces else ()
    weights = (node for node in read_by_updates if node.op == "array" and node.attr.role == "weight")
    traces = [weight for weight in weights if weight.attr.name in routine.traces]
    sparsifier = Sparsifier(traces, _checked_first(routine.checks), native=routine.variant.native)
    updates = [t._replace(old=t.old and sparsifier(t.old), new=sparsifier.table(t.new, t.old)) for t in routine.updates]
    checks, results = (tuple(map(sparsifier, nodes)) for nodes in (routine.checks, routine.results))
    origins = {sparsifier.done.get(node, node): term for node, term in routine.origins.items()}
    origins |= {target.new: term for target in updates if (term := routine.method.assigned.get(target.name))}
    return routine._replace(checks=checks, results=results, updates=tuple(updates), origins=origins)


def _checked_first(checks: Sequence[Node]) -> set[Node]:
    """The indices that are checked before any other check reads at them, or has a one-hot that may come to."""
    safe, used, marked = set[Node](), set[Node](), set[Node]()
    for checked in checks:
        used.update(reached := list(walk([checked], lambda node: node not in used)))
        if checked.args[0].op == "valid" and checked.args[0].args[1] not in marked:
            safe |= {index(*checked.args[0].args)} - used
        marked.update(extent(along) for node in reached if node.op in ("eq", "ne") for along in node.axes)
    return safe


@deep
def traces_of(model: Model) -> frozenset[str]:
    """The weights that some update decays while they stay mostly zero."""
    updates = (method for method in model.methods.values() if method.assigned)
    lowerings = (Lowering(method, variants_of(method)[0], never_empty(model)) for method in updates)
    return traces_in(target for lowering in lowerings for target in updates_of(lowering))


def traces_in(updates: Iterable[Target]) -> frozenset[str]:
    """The same among these updates, which have only been lowered."""
    return frozenset(name for name, old, new, _ in updates if old and _stays_sparse(old, new))


def _stays_sparse(weight: Node, new: Node) -> bool:
    """Whether an update changes a weight all over, yet keeps its zeros zero away from a few cells: a trace."""
    if new.op != "table" or not new.args[0].axes:
        return False
    default, touched = split(new.args[0], new.args[1:])
    places = walk(position for at in touched for position in at.coordinates)
    # Cells that the model picks by itself are those of a ring buffer, which soon fills.
    if touched and not any(
        node.op == "uniform" or node.op in ("input", "array") and node.attr.role in ("param", "cells")
        for node in places
    ):
        return False
    return default is not whole(weight).body and bool(default.axes) and is_zero(_without(default, weight))


def _without(body: Node, trace: Node) -> Node:
    return replace(body, {whole(trace).body: FALSE}, is_elementwise)


def _unmoved(default: Node, weight: Node) -> Node:
    """When an update leaves its untouched cells as they are: each scalar that it adds to them is 0.

    A step of rate·min(max(error, −c), c) is 0 where there is no error, but only for the usual values of c and rate.
    """
    if default is whole(weight).body:
        return TRUE
    if default.op in ("add", "sub"):
        x, y = default.args[::-1] if default.op == "add" and default.args[1].axes else default.args
        if not y.axes:
            return both(compare("eq", y, ZERO), _unmoved(x, weight))
    return FALSE


def _with_window(indices: Sequence[Node]) -> Sequence[Node]:
    """A target may read a reshaped stretch of a vector as an array, so a cell's indices in that count too."""
    stretch = window(indices[0]) if len(indices) == 1 else None
    return (*indices, *stretch.indices) if stretch and len(stretch.sizes) > 1 else indices


def _is_long(body: Node) -> bool:
    """Whether it takes a whole gradient, which one pass should work out for all the weights that do."""
    return any(node.op == "read" and node.args[0].op == "concatenation" for node in walk([body], is_elementwise))


def _may_spoil_zeros(body: Node, own: Collection[Node]) -> bool:
    """Whether a pass over all cells could meet 0·∞ or 0/0 where a pass over the live ones would not look."""
    varying = [node for node in walk([body], is_elementwise) if node.axes]
    return any(node.op == "div" or not (is_elementwise(node) or node in own) for node in varying)


class Sparsifier:
    """`traces` are the weights that keep a set of live cells; `safe` are indices whose range has been checked.

    In `native` code, a patch writes its cells in order, and may add to them.
    """

    def __init__(self, traces: Sequence[Node], safe: Collection[Node], native: bool) -> None:
        self.traces, self.safe, self.native = traces, safe, native
        self.done: dict[Node, Node] = {}
        self.order: Sequence[Node] = ()

    def __call__(self, node: Node) -> Node:
        if node not in self.done:
            self.done[node] = self.rewritten(node)
        return self.done[node]

    def rewritten(self, node: Node) -> Node:
        if node.op == "table" and node.kind == "real":
            return self.table(node)
        if node.op == "reduce" and (scatter := as_scatter(node, self.order)):
            return self(scatter)
        if node.op == "reduce" and (looked_up := for_all_steps(node)):
            return self(looked_up)
        if node.op == "mask" and (total := without_idle_mask(node)):
            return self(total)
        if node.op == "read" and (exists := self.exists(node.args[1:])) is not TRUE:
            if exists is FALSE:
                return make("absent", node.axes, None, node.kind, (0, 0))
            return make("within", (self(exists), self.inside(node)), None, node.kind, (min(node.low, 0), node.high))
        return self.inside(node)

    def inside(self, node: Node) -> Node:
        return with_operands(node, self)

    def exists(self, indices: Sequence[Node]) -> Node:
        """An unchecked index is clamped to 0, which is in range only if its axis is not empty."""
        arithmetic = ("add", "sub", "mul", "flat", "part", "select", "min", "max")
        inner = walk(_with_window(indices), lambda node: node.op in arithmetic)
        clamped = [node for node in inner if node.op in ("index", "draw") and node not in self.safe]
        sizes = [node.args[1] if node.op == "index" else extent(node.args[-1]) for node in clamped]
        return both(*(compare("lt", ZERO, size) for size in sizes))

    def table(self, node: Node, weight: Node | None = None, choices: int = _MOST_CHOICES) -> Node:
        """`weight` is the weight that this table is the new value of, if any."""
        if node.op != "table":
            return self(node)
        body, *axes = node.args
        if not body.axes and weight not in self.traces:
            return self.inside(node)
        default, touched = split(body, axes)
        base = table(default, axes)
        live = self.live(weight, default, axes) if weight and base.op == "table" else None
        # A mask is not worth parting a weight's pass from its trace's own.
        ops = ("select",) if live and weight not in self.traces or _is_long(default) else ("select", "mask")
        for condition, sides in self.choices(body, axes, ops, base.op == "table") if choices else ():
            picked = [self.table(side, weight, choices - 1) for side in sides]
            return make("choose", (self(condition), *picked), shape=tuple(map(self, node.sizes)))
        if self.native and touched and (added := self.with_additions(node, weight)):
            return added
        unmoved = _unmoved(default, weight) if touched and weight and weight not in self.traces and not live else FALSE
        if unmoved is not FALSE and weight and base.op == "table":
            base = make("choose", (unmoved, weight, base), shape=base.shape)
        if not live and base.op == "table" and default.depth > _PLAIN and not any(at.facts for at in touched):
            base, touched = node, []
        outer, self.order = self.order, node.sizes
        base = self.inside(live or base) if live or base.op == "table" else self(base)
        patches = []
        for at in touched:
            if (exists := self.exists(at.coordinates)) is not FALSE:
                where = exists, value_at(body, axes, at, self.native), flat(at.coordinates, node.sizes)
                patches.append(self(make("patch", (*where, *at.axes))))
        self.order = outer
        return make("update", (base, *patches), shape=base.shape) if patches else base

    def with_additions(self, node: Node, weight: Node | None) -> Node | None:
        body, *axes = node.args
        rest, added = additions(body, axes)
        if not added:
            return None
        base = self.table(table(rest, axes), weight, 0)
        operands = list(base.args) if base.op == "update" else [base]
        outer, self.order = self.order, node.sizes
        for value, coordinates, samples in added:
            if (exists := self.exists(coordinates)) is not FALSE:
                operands.append(self(make("patch", (exists, value, flat(coordinates, node.sizes), *samples), "add")))
        self.order = outer
        return make("update", operands, shape=base.shape) if operands[1:] else base

    def choices(
        self, body: Node, axes: Sequence[Node], ops: Sequence[str], dense: bool
    ) -> Iterator[tuple[Node, list[Node]]]:
        """Scalar conditions on one side of which the table is, or nearly is, an array that exists already."""
        spine = reversed(list(walk([body], is_elementwise)))
        conditions = [node.args[0] for node in spine if node.op in ops and node.axes]
        for condition in [condition for condition in dict.fromkeys(conditions) if not condition.axes][:_MOST_CHOICES]:
            sides = [replace(body, {condition: value}, is_elementwise) for value in (TRUE, FALSE)]
            if any(table(split(side, axes)[0] if dense else side, axes).op != "table" for side in sides):
                yield condition, [table(side, axes) for side in sides]

    def live(self, weight: Node, default: Node, axes: Sequence[Node]) -> Node | None:
        old = whole(weight).body
        for trace in [weight] if weight in self.traces else self.traces:
            if trace.shape != weight.shape or not old.axes:
                continue
            elsewhere = _without(default, trace)
            if is_zero(elsewhere) if trace is weight else elsewhere is old:
                cell = axis(cells(weight.sizes), _CELL_TAG)
                at = parts(cell, weight.sizes)
                value = substitute(default, dict(zip(axes, at)))
                if trace is weight:
                    value = make("normal", (value,))
                if _may_spoil_zeros(default, (old, whole(trace).body)):
                    value = select(truth(read(trace, at)), value, ZERO if trace is weight else read(weight, at))
                return make("live", (weight, trace, value, cell), shape=weight.shape)
        return None

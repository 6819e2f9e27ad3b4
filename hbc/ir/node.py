"""The graph. A tensor is a scalar formula in axis variables; equal formulas are one node.

Scalars
  const, input                      a number; a scalar or size that the caller gives
  axis(size)                        an index variable; attr tells apart those of one size
  step(length)                      the counter of loop number attr
  read(array, indices…)
  add sub mul div neg pow mod quotient max min, and call(x) for the function named by attr
  eq lt le and or not, known(x)  truth values; known is "not NaN"
  select(c, x, y), mask(c, x)       the zero of a mask stays zero whatever multiplies it
  join(i, n, m, x, y)               x where i < n, else y: the two parts, n and m long, of a concatenation
  valid(x, size), index(x, size)    whether x is an index; x as one, or 0 when it is not
  size(x)                           x as a size, or 0 when it is not one
  flat(indices…, sizes…), part(cell, sizes…)   to and from a position in row-major order
  reduce(body, axes…)               attr is sum, max, min, any or all
  draw(weights, threshold, axis)    the first position at which the running sum passes the threshold
  uniform(key, counters…)           attr is the site
  check(c)                          fails with the Complaint in attr unless c holds at every position
  ran(loop)                         true, once the loop and the checks inside it have run

Arrays (these have a `shape`, and no free axes)
  array(sizes…), literal(sizes…)    a parameter or weight; the numbers in attr
  table(body, axes…)
  carry(sizes…), final(loop), history(loop)
  loop(step, moved, carries…, starts…, nexts…, checks…)

Arrays that the optimiser introduces
  update(base, patches…)            base, with some cells replaced
  patch(c, value, cell, axes…)      if c, one cell for each position of the axes
  live(base, trace, value, cell)    base, with value at each cell where the trace is not zero
  normal(x)                         x, or 0 in place of a subnormal x
  within(c, read)                   the read if c, which says that its array is not empty; else 0
  absent(axes…)                     0 at each position, in place of a read of what is known to be empty
  choose(c, x, y)
  scatter(value, cell, axes…)       the sum, max or min (in attr) of the values that fall in each cell
  match(keys, probes, size, bins)   for each probe, the bin that the equal keys share
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias
from weakref import WeakValueDictionary
from zlib import crc32

Kind: TypeAlias = Literal["bool", "int", "real"]
LARGEST_SIZE = 2**31
_COSTLY = frozenset({"reduce", "draw", "pow", "uniform"})
CHEAP_CALLS = frozenset({"abs", "sign", "floor", "ceil", "round"})


class Node:
    """`axes` and `loops` are the free axis variables and the numbers of the loops that the value varies with.

    An integer lies within `low` and `high`. `depth` and `costly` describe the part that varies with the axes.
    `order` sorts nodes the same way in every run.
    """

    __slots__ = (
        *("op", "args", "attr", "kind", "low", "high", "shape"),
        *("axes", "loops", "depth", "costly", "order", "__weakref__"),
    )
    op: str
    args: tuple[Node, ...]
    attr: Any
    kind: Kind
    low: float
    high: float
    shape: tuple[Node, ...] | None
    axes: tuple[Node, ...]
    loops: frozenset[int]
    depth: int
    costly: bool
    order: int

    @property
    def sizes(self) -> tuple[Node, ...]:
        assert self.shape is not None
        return self.shape

    def __repr__(self) -> str:
        return _shown(self, 6)


class Complaint(NamedTuple):
    """What a failed check says. `param` is set when the check is directly on that parameter's entries."""

    subject: str
    message: str
    param: str = ""

    @property
    def about_an_index(self) -> str:
        return self.subject if self.param else f"an index in {self.subject}"


class Loop(NamedTuple):
    """The parts of a loop node. It ends early once `moved` is false, and fails if `converge` never does."""

    kind: str
    number: int
    step: Node
    moved: Node
    carries: tuple[Node, ...]
    starts: tuple[Node, ...]
    nexts: tuple[Node, ...]
    checks: tuple[Node, ...]


_nodes: WeakValueDictionary[tuple[object, ...], Node] = WeakValueDictionary()
_NO_LOOPS: frozenset[int] = frozenset()


def make(
    op: str,
    args: Sequence[Node] = (),
    attr: object = None,
    kind: Kind = "real",
    bounds: tuple[float, float] = (-math.inf, math.inf),
    shape: tuple[Node, ...] | None = None,
) -> Node:
    """The node as given, with no simplification."""
    bounds = (0, 1) if kind == "bool" else (-math.inf, math.inf) if kind == "real" else bounds
    key = (op, attr, kind, bounds, shape, *args)
    node = _nodes.get(key)
    if node is not None:
        return node
    node = _nodes[key] = Node()
    node.op, node.args, node.attr, node.kind, node.shape = op, tuple(args), attr, kind, shape
    node.low, node.high = bounds
    node.order = hash((_digest(op, attr), *[arg.order for arg in args]))
    axes: tuple[Node, ...] = ()
    loops, depth, costly = _NO_LOOPS, 0, op in _COSTLY or (op == "call" and attr not in CHEAP_CALLS)
    for arg in (*args, *shape) if shape else args:
        if arg.loops and arg.loops != loops:
            loops = loops | arg.loops
        if arg.axes:
            depth, costly = max(depth, arg.depth + 1), costly or arg.costly
            if arg.axes != axes:
                # The operand with most axes sets their order, which is then the order in memory.
                first, second = (arg.axes, axes) if len(arg.axes) > len(axes) and op != "read" else (axes, arg.axes)
                axes = first + tuple(axis for axis in second if axis not in first)
    if op == "axis":
        axes = (node,)
    elif op in ("step", "carry"):
        loops = loops | {node.attr if op == "step" else node.attr[0]}
    elif op == "loop":
        loops = loops - {node.attr[1]}
    elif op == "check":
        axes = ()
    elif bound := bound_axes(node):
        axes = tuple(axis for axis in axes if axis not in bound)
    node.axes, node.loops, node.depth, node.costly = axes, loops, depth if axes else 0, costly and bool(axes)
    return node


def with_operands(node: Node, new: Callable[[Node], Node]) -> Node:
    """The same operation on what `new` gives for each operand and size, with no simplification."""
    shape = node.shape and tuple(map(new, node.shape))
    return make(node.op, [new(arg) for arg in node.args], node.attr, node.kind, (node.low, node.high), shape)


@lru_cache(4096, typed=True)
def _digest(op: str, attr: object) -> int:
    return crc32(f"{op}{attr}".encode())


def bound_axes(node: Node) -> tuple[Node, ...]:
    match node.op:
        case "reduce" | "table":
            return node.args[1:]
        case "draw" | "live":
            return node.args[-1:]
        case "scatter":
            return node.args[2:]
        case "patch":
            return node.args[3:]
    return ()


def loop_parts(node: Node) -> Loop:
    kind, number, count = node.attr[:3]
    step, moved, *rest = node.args
    carries, starts, nexts = (tuple(rest[k * count : (k + 1) * count]) for k in range(3))
    return Loop(kind, number, step, moved, carries, starts, nexts, tuple(rest[3 * count :]))


def walk(roots: Iterable[Node], into: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
    """Each node once, operands first. The operands of a node are visited only if `into` holds for it."""
    seen: set[Node] = set()
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, finished = pending.pop()
        if finished:
            yield node
        elif node not in seen:
            seen.add(node)
            pending.append((node, True))
            if into(node):
                pending += [(arg, False) for arg in reversed(node.args + (node.shape or ()))]


def _shown(node: Node, depth: int) -> str:
    if node.op in ("const", "input", "array"):
        return str(node.attr)
    if node.op == "axis":
        return f"{_shown(node.args[0], 2)}#{node.attr}"
    label = node.op if node.attr is None else f"{node.op}:{str(node.attr)[:20]}"
    return f"{label}({', '.join(_shown(arg, depth - 1) for arg in node.args) if depth else '…'})"

"""What native loops should share, where each loop would otherwise compute its own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from hbc.ir.node import Node, bound_axes, walk
from hbc.optimise.guards import Guard


def used_by_several_loops(nodes: Sequence[Node]) -> set[Node]:
    """The nodes with axes that are computed under more than one binder of those axes."""
    binders: dict[Node, set[Node]] = {}

    def binding(places: set[Node], node: Node) -> set[Node]:
        found = set()
        for place in places:
            binds = place.op == "check" or any(axis in node.axes for axis in bound_axes(place))
            found |= {place} if binds else binding(binders.get(place, set()), node)
        return found

    for node in reversed(list(walk(nodes))):
        places = {node} if bound_axes(node) or node.op == "check" else binders.get(node, set())
        for arg in node.args:
            if arg.axes and len(known := binders.setdefault(arg, set())) < 2:
                known |= binding(places, arg)
    return {node for node, places in binders.items() if len(places) > 1}


def sibling_scatters(scatter: Node, guards: Mapping[Node, Guard]) -> list[Node]:
    """The other scatters to the same cells, which one pass over the samples can fill together."""

    def alike(node: Node) -> tuple[object, ...]:
        return node.op, node.args[1:], node.shape, node.loops, guards.get(node)

    def independent(node: Node) -> bool:
        return not any(part.op in ("scatter", "loop") for part in walk(node.args))

    others = [node for node in guards if node.op == "scatter" and node is not scatter and alike(node) == alike(scatter)]
    return list(filter(independent, others)) if independent(scatter) else []

"""Draws an action from a query's weights.

Weights that are a sum of even shares, as ε-greedy's are, make a mixture: one draw picks a share and a place within
it. That needs no running sum, and only the chosen share's condition is evaluated. It gives the same distribution as
`draw`, though not the same action for the same random number.
"""

import math
from functools import reduce

from hbc.check import Method, Parameter
from hbc.check.terms import DrawSite, Term
from hbc.emit.native import NativeWriter
from hbc.emit.writer import Block, indented
from hbc.ir.algebra import add, both, compare, div, mask, mul, select, sub
from hbc.ir.draws import uniform
from hbc.ir.integers import TRUE, UNIT, ZERO, const, extent
from hbc.ir.node import Node, make, walk
from hbc.ir.sums import reduction, selection
from hbc.optimise import Routine
from hbc.optimise.guards import analyse

_EVENLY = "evenly"
_MOST_SHARES = 4


def drawing(method: Method, from_row: bool, checked: bool) -> Method:
    """`draw(f(…))`, or `draw(f(…)[s])` from a row. Unless `checked`, any weights are let through."""
    assert isinstance(method.result, Term)
    terms, params, last = list(method.terms), method.params, method.result

    def term(op: str, args: tuple[Term, ...], attr: object) -> Term:
        terms.append(Term(op, args, attr, len(terms), method.span, ""))
        return terms[-1]

    if from_row:
        params = (*params, Parameter("s", (), None, False, method.span))
        last = term("index", (last, term("param", (), "s")), "i")
    drawn = term("draw", (last,), DrawSite(_unused_site(method), ()))
    added = terms[len(method.terms) : None if checked else -1]
    block = term("block", (method.block, *added), None)
    return method._replace(params=params, terms=tuple(terms), block=block, result=drawn, draws=True)


def _unused_site(method: Method) -> int:
    return 1 + max((term.attr.number for term in method.terms if isinstance(term.attr, DrawSite)), default=0)


def with_results(routine: Routine, *results: Node) -> Routine:
    guards, uses = analyse([*routine.checks, *results])
    return routine._replace(results=results, guards=guards, uses=uses)


def options_of(routine: Routine) -> Node:
    """How many weights a `drawing` draws among."""
    draws = [node for node in walk(routine.results) if node.op == "draw"]
    return extent(draws[-1].args[-1]) if draws else UNIT


def as_mixture(routine: Routine) -> Routine | None:
    """An unchecked `drawing` as a mixture, if it is one. It gives −1 when the draw must be made the ordinary way.

    That is so when a share is negative, or when the chosen one has no entries. Drawing afresh then keeps the
    distribution exact.
    """
    (drawn,) = routine.results
    shares = _shares(drawn.args[0]) if drawn.op == "draw" else None
    if not shares or len(shares) > _MOST_SHARES:
        return None
    axis = drawn.args[-1]
    masses = [_mass(condition, each, axis) for condition, each in shares]
    total = reduce(add, masses)
    place, before = mul(uniform(_unused_site(routine.method), [ZERO]), total), ZERO
    picks = []
    for (condition, _), mass in zip(shares, masses):
        within = make("draw", (condition, div(sub(place, before), mass), axis), _EVENLY, "int", (-1, axis.high))
        picks.append((compare("lt", place, before := add(before, mass)), within))
    choice = reduce(lambda rest, pick: select(*pick, rest), reversed(picks), const(-1))
    sound = both(*(compare("le", ZERO, mass) for mass in masses), compare("lt", total, const(math.inf)))
    return with_results(routine, select(sound, choice, const(-1)))


def _shares(weights: Node) -> list[tuple[Node, Node]] | None:
    """The weights as a sum of (condition, amount), where only the condition varies along the axis."""
    if weights.op == "add" and weights.axes:
        one, other = map(_shares, weights.args)
        return one + other if one and other else None
    condition, amount = selection("sum", weights) if weights.axes else (TRUE, weights)
    if not amount.axes:
        return [(condition, UNIT if amount is TRUE else amount)]
    inner = _shares(amount) if condition is not TRUE else None
    return inner and [(both(condition, own), each) for own, each in inner]


def _mass(condition: Node, each: Node, axis: Node) -> Node:
    """A share's total, if it has any entries. Dividing by their count and multiplying again is left out."""
    count = reduction("sum", condition, [axis])
    if each.op == "div" and each.args[1] is count:
        return each.args[0]
    return mask(compare("lt", ZERO, count), mul(each, count))


class ChoiceWriter(NativeWriter):
    def write_draw(self, node: Node) -> str:
        if node.attr != _EVENLY:
            return super().write_draw(node)
        condition, fraction, variable = node.args
        count, choice = self.assign("0", "count"), self.assign("-1", "choice")
        with self.over([variable]):
            holds = self.variable(condition)
            self.emit(f"{count} += int({holds})", f"{choice} = {self.variable(variable)} if {holds} else {choice}")
        # The fraction is computed here, for ties alone, so nothing outside may rely on it.
        ties = Block(self.block, self.guard)
        top, self.top = self.top, ties
        known = {other: list(names) for other, names in top.values.items()}
        ties.values = known
        with self.at(ties, self.guard):
            skipped = self.assign(f"min(np.int64({self.real(fraction)} * {count}), {count} - 1)", "skipped")
            self.emit(f"{choice} = 0")
            with self.over([variable]):
                self.emit(f"{skipped} -= int({self.variable(condition)})", f"{choice} += int({skipped} >= 0)")
        self.top = top
        self.emit(f"if {count} > 1:", *indented(ties.lines()))
        return choice

"""A checked program: what the later stages and the tools see."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

from hbc.check.sizes import Shape
from hbc.check.terms import Term, Value, leaves, unwrapped
from hbc.diagnostics import Diagnostic, Span

if TYPE_CHECKING:
    from hbc.check.modules import Scope

Literals: TypeAlias = "float | tuple[Literals, ...]"


class Parameter(NamedTuple):
    """Any tensor may be given as a scalar; an `optional` one, whose rank the body leaves open, usually is.

    A `whole` parameter of a model is used as a size. `pinned` says why a parameter takes one transition only.
    """

    name: str
    shape: Shape
    default: Literals | None
    optional: bool
    span: Span
    whole: bool = False
    pinned: str = ""


class Method(NamedTuple):
    """`result` is what a function or query returns, and `assigned` the weights that an update or constructor sets.

    `constants` are the model's parameters, `block` holds all that the method evaluates, `lets` are an update's named
    values, and `shapes` has the shape of each result, assigned value and `let`. `uses` names the members that it
    reaches, itself included, and `omits` each (member, parameter) that one of its calls leaves at the default. Each of
    the `unsure_parts` of a `concat` names parameters that make it one entry as scalars, and many if they are spread.
    """

    name: str
    kind: Literal["function", "query", "update", "constructor"]
    doc: str
    span: Span
    params: tuple[Parameter, ...]
    constants: tuple[Parameter, ...]
    terms: tuple[Term, ...]
    block: Term
    result: Value
    assigned: dict[str, Term]
    lets: dict[str, Term]
    shapes: dict[Term, Shape]
    draws: bool
    uses: frozenset[str] = frozenset()
    omits: frozenset[tuple[str, str]] = frozenset()
    unsure_parts: tuple[frozenset[str], ...] = ()

    @property
    def reads(self) -> set[str]:
        """The parameters, the model's parameters and the weights whose values it uses."""
        operands = leaves(self.result)
        for term in self.terms:
            if term.op == "assign":
                operands.append(term.args[1])
            elif term.op == "typed":
                operands += term.args[len(term.attr.params) :]
            elif term.op not in ("block", "argument", "variable"):
                operands += term.args
        return {term.attr for term in map(unwrapped, operands) if term.op in ("param", "constant", "weight")}


class Weight(NamedTuple):
    name: str
    shape: Shape
    doc: str
    span: Span


class Model(NamedTuple):
    """`role` is "Learner" or "Environment". The constructor's parameters are its `constants`.

    `generations` has, for each member, the number of ancestors of the model that defines it.
    """

    name: str
    role: str
    doc: str
    span: Span
    weights: dict[str, Weight]
    constructor: Method
    methods: dict[str, Method]
    generations: dict[str, int]

    @property
    def params(self) -> tuple[Parameter, ...]:
        return self.constructor.constants

    def is_used(self, name: str) -> bool:
        """Whether another member uses this query, weight or parameter."""
        others = [method for method in (self.constructor, *self.methods.values()) if method.name != name]
        return any(name in (method.uses if name in self.methods else method.reads) for method in others)


class Program(NamedTuple):
    name: str
    scope: Scope
    functions: dict[str, Method]
    models: dict[str, Model]
    warnings: tuple[Diagnostic, ...]

"""A checked program: what the later stages and the tools see."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from hbc.check.modules import Scope
from hbc.check.sizes import Shape
from hbc.check.terms import Term, Value
from hbc.diagnostics import Diagnostic, Span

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
    values, and `shapes` has the shape of each result, assigned value and `let`.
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


class Weight(NamedTuple):
    name: str
    shape: Shape
    doc: str
    span: Span


class Model(NamedTuple):
    """`role` is "Learner" or "Environment". The constructor's parameters are its `constants`."""

    name: str
    role: str
    doc: str
    span: Span
    weights: dict[str, Weight]
    constructor: Method
    methods: dict[str, Method]

    @property
    def params(self) -> tuple[Parameter, ...]:
        return self.constructor.constants


class Program(NamedTuple):
    name: str
    scope: Scope
    functions: dict[str, Method]
    models: dict[str, Model]
    warnings: tuple[Diagnostic, ...]

"""Checks one method: inlines its body, then finds its signature."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

from hbc.check.annotations import declared_type
from hbc.check.frames import Frame
from hbc.check.inline import Inliner
from hbc.check.modules import Definition, Family, Scope
from hbc.check.program import Literals, Method, Parameter
from hbc.check.ranks import Assignment, Inferred, Search, shape_from
from hbc.check.shapes import Shapes
from hbc.check.sizes import ONE, Shape, Size, Unknown, size_of
from hbc.check.terms import Term, Value, leaves, unwrapped
from hbc.diagnostics import CompileError, Span, error
from hbc.syntax import tree

Kind = Literal["function", "query", "update", "constructor"]
_ARITHMETIC: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "−": operator.sub,
    "·": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "neg": operator.neg,
}


class Body(NamedTuple):
    """A method with its definitions inlined, before any shape is known."""

    name: tree.Name
    kind: Kind
    doc: str
    params: Sequence[tree.Param]
    declared: Assignment
    defaults: dict[str, Literals]
    inliner: Inliner
    block: Term
    result: Value
    assigned: dict[str, Term]
    lets: dict[str, Term]
    exported: bool = True

    @property
    def terms(self) -> tuple[Term, ...]:
        return tuple(self.inliner.terms.values())


def inline_method(definition: Definition, inliner: Inliner, kind: Kind, exported: bool = True) -> Body:
    node = definition.node
    assert isinstance(node, tree.Formula | tree.Update)
    frame, span = Frame(definition.scope, definition.visible), node.name.span
    blocks: list[Term] = []
    result: Value = ()
    assigned: dict[str, Term] = {}
    lets: dict[str, Term] = {}
    with inliner.block(span, frame, blocks):
        arguments: list[Value] = [inliner.make("param", [], param.name, param.span, frame) for param in node.params]
        if isinstance(node, tree.Update):
            inner = inliner.parameters(node.name.name, node.params, arguments, span, frame, frame)
            assigned, lets = inliner.update(node, inner)
        else:
            result = inliner.apply(definition, arguments, span, frame, entry=True)
    declared = _declared(node.params, frame, inliner.family.params if inliner.family else ())
    written = [(param, definition.defaults or definition.scope) for param in node.params]
    defaults = _defaults(written, inliner, () if definition.defaults else definition.visible) if exported else {}
    parts = (inliner, blocks[0], result, assigned, lets, exported)
    return Body(node.name, kind, node.doc, node.params, declared, defaults, *parts)


def inline_constructor(model: tree.Model, family: Family, scope: Scope) -> Body:
    inliner, span = Inliner(scope, family, constructing=True), model.name.span
    frame, params = Frame(scope), [param for param, _ in family.params.values()]
    blocks: list[Term] = []
    with inliner.block(span, frame, blocks):
        arguments: list[Value] = [inliner.make("constant", [], param.name, param.span, frame) for param in params]
        inliner.parameters(model.name.name, params, arguments, span, frame, frame)
        assigned = {
            name: leaves(inliner.apply(member, [], span, frame, entry=True))[0]
            for name, member in family.members.items()
            if isinstance(member.node, tree.Weight)
        }
    declared, defaults = _declared(params, frame), _defaults(list(family.params.values()), inliner)
    return Body(model.name, "constructor", model.doc, params, declared, defaults, inliner, blocks[0], (), assigned, {})


def _declared(params: Sequence[tree.Param], frame: Frame, constants: Collection[str] = ()) -> Assignment:
    for param in params:
        frame = frame.plus(param.name, ())

    def shape(name: str, kind: tree.Type) -> Shape:
        axes = declared_type(name, kind, frame).axes
        return tuple(size(axis, free) for axis, free in zip(axes, shape_from(name, "d" * len(axes))))

    def size(axis: str | int | None, free: Size) -> Size:
        if isinstance(axis, str):
            # Sizes go by name, and a child may have a parameter that is named like its parent's size variable.
            axis = f"size({axis})" if axis in constants else axis
            return size_of(Unknown("rest()", "bundle") if axis == "..." else Unknown(axis, "stated"))
        return free if axis is None else ONE if axis == 1 else Size(axis)

    return {param.name: shape(param.name, param.type) for param in params if param.type}


def _defaults(
    params: Sequence[tuple[tree.Param, Scope]], owner: Inliner, visible: Collection[str] = ()
) -> dict[str, Literals]:
    defaults: dict[str, Literals] = {}
    hiding = set(visible)
    for param, scope in params:
        if param.default is not None:
            inliner, frame = Inliner(owner.home, None), Frame(scope)
            try:
                # Members and earlier parameters are no constants, and they hide the file's constants of their names.
                if any(isinstance(part, tree.Name) and part.name in hiding for part in tree.walk(param.default)):
                    raise ValueError(param.name)
                defaults[param.name] = _literal(inliner.tensor(param.default, frame), 12)
            except (ArithmeticError, ValueError, TypeError):
                message = f"the default of `{param.name}` must be a constant, such as `0.1`, `1/3` or `[1, 2]`"
                owner.errors += error("E106", message, param.default.span).diagnostics
        hiding.add(param.name)
    return defaults


def _literal(term: Term, depth: int) -> Literals:
    term = unwrapped(term)
    if term.op == "number":
        return float(term.attr)
    if depth and term.op == "stack":
        return tuple(_literal(item, depth - 1) for item in term.args)
    if depth and term.op == "map" and term.attr in _ARITHMETIC:
        return float(_ARITHMETIC[term.attr](*(_literal(arg, depth - 1) for arg in term.args)))
    raise ValueError(term.op)


def checked(body: Body, constants: tuple[Parameter, ...] = ()) -> tuple[Method, Shapes]:
    """The method with its signature, and the pass that confirmed it."""
    terms, known = body.terms, {constant.name: constant.shape for constant in constants}
    outputs = [*leaves(body.result), *body.assigned.values()]
    params = body.params if body.kind != "constructor" else ()
    untyped = [param.name for param in params if param.name not in body.declared]
    search = Search("param", untyped, lambda shapes: Shapes(terms, shapes, known).run(), outputs)
    inferred = search.infer(body.declared if params else {})
    if body.exported and (unsure := search.two_readings(inferred)):
        if settings := [name for name in unsure if isinstance(body.defaults.get(name), float)]:
            return checked(body._replace(declared=body.declared | dict.fromkeys(settings, ())), constants)
        message = f"`{unsure[0]}` may be a scalar or a tensor, and a gradient here would differ between them"
        span = next(param.span for param in params if param.name == unsure[0])
        raise error("E203", message, span, "give it a type, such as `Real` or `Tensor[N]`")
    in_order = {param.name: inferred.shapes.get(param.name, ()) for param in params}
    outcome = Shapes(terms, in_order, known, strict=True).run(keep_going=True)
    if outcome.errors:
        raise CompileError(*outcome.errors)
    signature = parameters(body, params, inferred, outcome)
    shapes = {term: outcome[term] for term in (*outputs, *body.lets.values())}
    parts = (terms, body.block, body.result, body.assigned, body.lets, shapes, body.inliner.draws > 0)
    uses, omits = body.inliner.members_used, frozenset(body.inliner.omitted)
    method = Method(body.name.name, body.kind, body.doc, body.name.span, signature, constants, *parts, uses, omits)
    return method._replace(unsure_parts=search.unsure_parts(inferred) if body.exported else ()), outcome


def parameters(body: Body, params: Sequence[tree.Param], found: Inferred, outcome: Shapes) -> tuple[Parameter, ...]:
    def parameter(name: str, span: Span) -> Parameter:
        shape = outcome.equations.resolved(found.shapes.get(name, ()))
        reason = found.pinned.get(name, "")
        return Parameter(name, shape, body.defaults.get(name), name in found.optional, span, pinned=reason)

    return tuple(parameter(param.name, param.span) for param in params)

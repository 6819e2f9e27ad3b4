"""The few forms in which a method is compiled, from the most specialised to the one that takes any call."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from hbc.check import Method, Parameter
from hbc.check.names import python_name
from hbc.check.sizes import ONE, Unknown
from hbc.check.terms import Term, leaves, unwrapped
from hbc.lower.inputs import Variant


def arguments_of(method: Method) -> tuple[Parameter, ...]:
    return method.constants if method.kind == "constructor" else method.params


def unknowns_of(param: Parameter) -> set[Unknown]:
    return {unknown for size in param.shape for unknown, _ in size.unknowns}


def variants_of(method: Method, with_flags: bool = True) -> list[Variant]:
    """`with_flags` includes those that differ from another only in taking a flag as a number."""
    params = arguments_of(method)
    tensors = [param for param in params if param.shape]
    always = {param.name for param in tensors if all(size == ONE for size in param.shape)}
    if method.kind == "constructor":
        return _distinct([Variant(frozenset(always | _settled(method, tensors))), Variant(frozenset(always))])

    optional, required = [param for param in tensors if param.optional], [p for p in tensors if not p.optional]
    tables = {param.name for param in optional if {u.name for u in unknowns_of(param)} <= _of_the_model(method)}
    settings = tables | {p.name for p in optional if p.default is not None or _rank(p) > 1}
    batch = _batch(method)

    usual = frozenset(always | {param.name for param in optional})
    found = [Variant(usual | batch)] if batch else []
    loops = any(term.op == "loop" for term in method.terms)
    # Sequences are long, so it pays to spare them an array of zeros, and a loop over one stream.
    flags = _flags(method, required) if loops and with_flags else []
    bundles = {u.name: 1.0 for param in required for u in unknowns_of(param) if u.kind == "bundle" and loops}
    plain = frozenset(always | settings)
    for scalars in (usual, usual.union(flags[-1:]), usual.union(flags), plain | _beside_the_data(method, plain), plain):
        found += [Variant(scalars, fixed=bundles), Variant(scalars)] if bundles else [Variant(scalars)]
    return _distinct([*found, Variant(frozenset(always), frozenset(tables.difference(always, *method.unsure_parts)))])


def without_needless_strides(variants: Sequence[Variant]) -> list[Variant]:
    """A lone strided parameter is always an array, if an earlier variant differs only in taking it as a number."""
    *earlier, last = variants
    if len(last.strided) == 1 and Variant(last.scalars | last.strided) in earlier:
        last = Variant(last.scalars)
    return [*earlier, last]


def case_names(method: Method, variants: Sequence[Variant]) -> list[str]:
    """If there are several variants, each one's case: a sample, a batch, or what it is the first to take as arrays."""
    tensors, batch = [param.name for param in arguments_of(method) if param.shape], _batch(method)
    names, before = [], variants[0].scalars
    for variant in variants:
        arrays = [name for name in tensors if name in before - variant.scalars - batch]
        if batch and batch <= variant.scalars:
            name = "one"
        elif not arrays and (flags := [python_name(x) for x in tensors if x in batch & variant.scalars]):
            name = f"batch_with_{'_and_'.join(flags)}_scalar"
        elif not arrays:
            name = "batch" if batch else "usual"
        else:
            name = f"with_{'_and_'.join(map(python_name, arrays))}_array" if len(arrays) < 3 else "with_arrays"
        names.append(f"{name}_one_stream" if variant.fixed else name)
        before = before if variant.fixed else variant.scalars
    return names if len(names) > 1 else [""]


def _of_the_model(method: Method) -> set[str]:
    sizes = {unknown.name for constant in method.constants for unknown in unknowns_of(constant)}
    return sizes | {constant.name for constant in method.constants}


def _batch(method: Method) -> set[str]:
    """The vectors whose length only they decide."""
    required = [param for param in method.params if param.shape and not param.optional]
    others = _of_the_model(method) | {u.name for param in required if _rank(param) > 1 for u in unknowns_of(param)}
    return {p.name for p in required if unknowns_of(p) and others.isdisjoint(u.name for u in unknowns_of(p))}


def _flags(method: Method, required: list[Parameter]) -> list[str]:
    """The tensors that the method only tests or takes from 1. A caller who has none of a flag set passes 0."""
    numbers = _used_as_numbers(method, _not_only_tested)
    # A flag's sizes must still come from somewhere.
    shapes = {param.shape for param in required if param.name in numbers}
    return [param.name for param in required if param.name not in numbers and param.shape in shapes]


def _beside_the_data(method: Method, scalars: frozenset[str]) -> set[str]:
    """Settings that could hold a value for each sample, but seldom do.

    They are those with a number as their default, and those of an update that follow its last index or flag.
    """
    tensors = [param for param in method.params if param.shape and param.name not in scalars]
    data = [param for param in tensors if not isinstance(param.default, float | int)]
    if method.kind == "update":
        numbers = _used_as_numbers(method, _not_only_tested_or_looked_up)
        data = data[: max((k + 1 for k, param in enumerate(data) if param.name not in numbers), default=len(data))]
    return {param.name for param in tensors if param not in data and any(param.shape == p.shape for p in data)}


def _used_as_numbers(method: Method, operands: Callable[[Term], Sequence[Term]]) -> set[str]:
    """The parameters that reach a result or a weight by way of these operands."""
    reached = {*leaves(method.result), *method.assigned.values()}
    for term in reversed(method.terms):
        if term in reached:
            reached.update(operands(term))
    return {term.attr for term in reached if term.op == "param"}


def _not_only_tested_or_looked_up(term: Term) -> Sequence[Term]:
    match term.op:
        case "index":
            return term.args[:1]
        case "put":
            return [term.args[0], term.args[-1]]
        case "map" if term.attr == "=":
            return []
    return _not_only_tested(term)


def _not_only_tested(term: Term) -> Sequence[Term]:
    match term.op:
        case "where":
            return term.args[1:3]
        case "argument":
            return [unwrapped(term)]
        case "loop":
            return term.args[: 2 * term.attr.carries]
        case "size" | "named" | "fill":
            return []
        case "map" if term.attr == "−" and term.args[0].op == "number" and term.args[0].attr == 1:
            return []
    return term.args


def _rank(param: Parameter) -> int:
    return sum(not size.is_bundle for size in param.shape)


def _settled(method: Method, tensors: list[Parameter]) -> set[str]:
    """The constructor's tensors whose sizes come from its other parameters."""
    sizes = {constant.name for constant in method.constants}
    return {param.name for param in tensors if {unknown.name for unknown in unknowns_of(param)} <= sizes}


def _distinct(variants: list[Variant]) -> list[Variant]:
    return [variant for position, variant in enumerate(variants) if variant not in variants[:position]]

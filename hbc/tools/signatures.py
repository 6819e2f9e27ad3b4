"""Shapes, values and signatures in words, for `hbc doc`, `hbc explain` and `hbc test`."""

from __future__ import annotations

from math import inf
from typing import Any

from hbc.check import Method, Parameter
from hbc.check.sizes import Shape
from hbc.check.terms import Term, Value


def kind(shape: Shape) -> str:
    """Such as `scalar`, `matrix S×A` or `tensor T×…`."""
    if len(shape) == 1 and shape[0].is_bundle:
        return "any shape"
    sizes = "×".join("…" if size.is_bundle else f"({size})" if " " in str(size) else str(size) for size in shape)
    fixed_rank = len(shape) <= 2 and not any(size.is_bundle for size in shape)
    return f"{('scalar', 'vector', 'matrix')[len(shape)] if fixed_rank else 'tensor'} {sizes}".strip()


def parameter_kind(parameter: Parameter) -> str:
    text = kind(parameter.shape)
    return f"scalar or {text}" if parameter.optional and text != "any shape" else text


def result_kind(method: Method, value: Value | None = None) -> str:
    value = method.result if value is None else value
    if isinstance(value, Term):
        return kind(method.shapes[value])
    return f"({', '.join(result_kind(method, part) for part in value)})"


def literal(value: Any, digits: int = 12) -> str:
    """A number, or nested sequences of numbers, as .hb spells it."""
    if isinstance(value, list | tuple) or getattr(value, "shape", ()) != ():
        return f"[{', '.join(literal(item, digits) for item in value)}]"
    size = "∞" if abs(value) == inf else f"{abs(value):.{digits}g}".replace("nan", "NaN")
    return f"−{size}" if value < 0 else size

"""Runs a file's `example`s."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hbc.check import check_module
from hbc.check.names import python_name
from hbc.diagnostics import CompileError
from hbc.loading import load_module
from hbc.syntax import tree
from hbc.tools.signatures import literal

# Numba takes a fixed time over each function, and more than linear time over a long one.
_AT_ONCE = 10


class Outcome(NamedTuple):
    """One example on one back end. Each side is a value, or the error that it raised."""

    example: tree.Example
    backend: str
    actual: Any
    expected: Any

    @property
    def passed(self) -> bool:
        return _agree(self.actual, self.expected)


def run_examples(module: tree.Module, backends: Sequence[str]) -> list[Outcome]:
    """Each example's outcome on each back end, in the order of the file."""
    owner = check_module(module).name
    examples = [node for node in module.declarations if isinstance(node, tree.Example)]
    expected = _values(module, owner, [example.expected for example in examples], "numpy")
    actual = {
        backend: _values(module, owner, [example.actual for example in examples], backend) for backend in backends
    }
    return [
        Outcome(example, backend, actual[backend][position], expected[position])
        for position, example in enumerate(examples)
        for backend in backends
    ]


def shown(value: Any, digits: int = 12) -> str:
    if isinstance(value, Exception):
        return f"error: {value}"
    return (
        f"({', '.join(shown(part, digits) for part in value)})" if isinstance(value, tuple) else literal(value, digits)
    )


def _values(module: tree.Module, owner: str, expressions: Sequence[tree.Expr], backend: str) -> list[Any]:
    def together(batch: Sequence[tree.Expr]) -> list[Any]:
        try:
            return _evaluated(module, owner, batch, backend)
        except (ValueError, ArithmeticError, MemoryError) as failure:
            if len(batch) > 1:
                return [value for expression in batch for value in together([expression])]
            if isinstance(failure, CompileError):
                raise
            return [failure]

    starts = range(0, len(expressions), _AT_ONCE)
    return [value for start in starts for value in together(expressions[start : start + _AT_ONCE])]


def _evaluated(module: tree.Module, owner: str, batch: Sequence[tree.Expr], backend: str) -> list[Any]:
    """Compiles the file with one exported function, which returns the values of the expressions."""
    span, name = batch[0].span, "all examples"  # no source can spell this name
    body = tree.Tuple(span, tuple(batch)) if len(batch) > 1 else batch[0]
    kept: list[tree.Declaration] = [node for node in module.declarations if isinstance(node, tree.Open)]
    kept += [node._replace(exported=False) for node in module.declarations if isinstance(node, tree.Formula)]
    kept.append(tree.Formula(span, tree.Name(span, name), (), body, True, ""))
    compiled = load_module(module._replace(declarations=tuple(kept)), backend)
    result = getattr(getattr(compiled, owner), python_name(name))()
    return list(result) if len(batch) > 1 else [result]


def _agree(actual: Any, expected: Any) -> bool:
    if isinstance(actual, Exception) or isinstance(expected, Exception):
        return False
    if isinstance(actual, tuple) or isinstance(expected, tuple):
        return type(actual) is type(expected) and len(actual) == len(expected) and all(map(_agree, actual, expected))
    if np.shape(actual) != np.shape(expected):
        return False
    return bool(np.allclose(actual, expected, rtol=1e-9, atol=1e-12, equal_nan=True))

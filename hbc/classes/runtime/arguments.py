"""Checking and normalising the arguments of a call."""

import math
import numbers
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from operator import methodcaller as _methodcaller
from typing import Any, NoReturn, TypeGuard

import numpy as np
from numpy.typing import NDArray

__all__: list[str] = []


_Array = np.ndarray


_DTYPES = frozenset(map(np.dtype, (np.float64, np.int64, np.bool_)))


_ALSO_NARROW = _DTYPES | frozenset(map(np.dtype, (np.float32, np.int32, np.uint8)))


_NUMBERS = frozenset((int, float, bool, np.float64, np.float32, np.int64, np.int32, np.uint8, np.bool_))


_float: Callable[[Any], float] = float


_product = math.prod


_Reals = NDArray[np.float64]


def _is_ready(x: object, dtypes: frozenset[Any] = _DTYPES) -> TypeGuard[NDArray[Any]]:
    return type(x) is _Array and x.dtype in dtypes and (flags := x.flags).c_contiguous and flags.aligned


def _is_apart(x: object, dtypes: frozenset[Any] = _DTYPES) -> TypeGuard[NDArray[Any]]:
    """Whether an update can take this as it is. A read-only array may be a view of the weight that it changes."""
    return type(x) is _Array and x.dtype in dtypes and x.flags.carray


def _tensor(name: str, value: Any) -> Any:
    """A Python number, or an array of real numbers."""
    try:
        array = np.asarray(value)
        if array.dtype == object and all(isinstance(entry, numbers.Real) for entry in array.flat):
            array = array.astype(np.float64)
    except (ValueError, OverflowError) as failure:
        raise ValueError(f"`{name}` must be a number or a rectangular array of numbers: {failure}") from None
    if array.dtype.kind not in "biuf":
        came = f"an array of {array.dtype}" if array.ndim else repr(value)[:60]
        raise TypeError(f"`{name}` must hold real numbers, but got {came}")
    if isinstance(value, np.ma.MaskedArray) and value.mask.any():
        raise ValueError(f"`{name}` has masked entries, which have no value")
    return array if array.ndim else array.item() if np.can_cast(array.dtype, np.int64) else float(array)


def _filled(shape: tuple[int, ...], real: bool, x: Any) -> NDArray[Any]:
    if x == 0 and math.copysign(1, x) > 0:
        return np.zeros(shape, np.float64 if real else np.bool_)  # An unset flag takes an eighth of the memory.
    return np.full(shape, x, np.float64)


class _Signature:
    """What a method takes: its parameters' `names`, and the `axes` of those that may be arrays.

    `reals` become float64. Each of the `cases` names those that it takes as numbers, and any other number is spread
    over its axes, unless it is `kept`. An update `copies` a read-only array, which may be a view of a weight.
    """

    def __init__(
        self, names: str, axes: dict[str, Any], reals: str = "", cases: Any = (), kept: str = "", copies: Any = None
    ) -> None:
        self.axes = {name: next((axes[key] for key in axes if name in key.split()), ()) for name in names.split()}
        self.cases = [set(case.split()) for case in (*cases, "")]
        self.reals, self.kept, self.copies = reals.split(), set(kept.split()), copies
        self.plan: Any = lru_cache(1000)(self.conversions)

    def bind(self, *values: Any, known: Any = ()) -> list[Any]:
        """The arguments as the first case that fits takes them. Calls whose arguments look alike share a plan."""
        arguments, forms = list(values), [known]
        for x in values:
            forms.append((x.dtype, x.shape, x.flags.carray) if type(x) is _Array else type(x))
        conversions, is_last = self.plan(*forms)
        for position, convert in conversions:
            arguments[position] = convert(arguments[position])
        return arguments if is_last else self.bind(*arguments, known=known)

    def conversions(self, known: Any, *forms: Any) -> tuple[list[tuple[int, Any]], bool]:
        """What to do to arguments of these forms, and whether that is all. Lists and the like become arrays first."""
        arrays = {name: x for name, x in zip(self.axes, forms) if type(x) is tuple and x[1] and x[0].kind in "biuf"}
        if others := [(k, x) for k, x in enumerate(self.axes) if x not in arrays and forms[k] not in _NUMBERS]:
            return [(position, partial(_tensor, name)) for position, name in others], False
        sizes = self.sizes({name: shape for name, (_, shape, _) in arrays.items()}, known)
        kept, steps = self.kept | next(case for case in self.cases if case.isdisjoint(arrays)), list[Any]()
        for position, (name, form) in enumerate(zip(self.axes, forms)):
            real = name in self.reals
            if name in arrays:
                dtype = "f8" if real or not np.can_cast(form[0], "i8") else "?" if form[0].kind == "b" else "i8"
                if form[0] != dtype or not form[2]:
                    steps.append((position, partial(np.array, dtype=dtype, order="C", copy=self.copies)))
            elif self.axes[name] and name not in kept:
                steps.append((position, partial(_filled, self.shape(name, sizes, 1), real)))
            elif form is not float and (real or form not in (int, bool)):
                steps.append((position, float))
        return steps, True

    def sizes(self, shapes: dict[str, tuple[int, ...]], known: Any) -> dict[Any, Any]:
        """The sizes that arrays of these shapes imply. They must agree, with each other and with those `known`."""
        sizes, sources = dict(known), dict[Any, str]()
        for name, shape in shapes.items():
            for axis, size in zip(self.axes[name], shape):
                if isinstance(axis, str) and axis not in sizes and len(shape) == len(self.axes[name]):
                    sizes[axis], sources[axis] = size, name
        for name, shape in shapes.items():
            if shape != (expected := self.shape(name, sizes, "n")):
                raise ValueError(_misfit(name, shape, expected, {sources.get(x, name) for x in self.axes[name]}))
        return sizes

    def shape(self, name: str, sizes: dict[Any, Any], unknown: Any) -> tuple[Any, ...]:
        return tuple(sizes.get(axis, unknown) if isinstance(axis, str) else axis for axis in self.axes[name])


def _misfit(name: str, shape: tuple[int, ...], expected: tuple[Any, ...], sources: set[str]) -> str:
    wanted = f" or have shape {expected}".replace("'", "") if expected else ""
    like = f", to match `{'` and `'.join(others)}`" if (others := sorted(sources - {name})) else ""
    return f"`{name}` must be a number{wanted}{like}, but got shape {shape}"


class _OpenSignature(_Signature):
    """An axis may also be "...name", for any number of axes, or a sum as {name: factor, "": constant}.

    A first axis of 1 may be left out. For the `singles`, a vector of one entry stands for that entry. `reasons` say
    why some parameters take no more.
    """

    def __init__(self, *declared: Any, singles: str = "", reasons: Any = (), **options: Any) -> None:
        super().__init__(*declared, **options)
        self.singles = singles.split()
        self.reasons = {name: reason for names, reason in dict(reasons).items() for name in names.split()}

    def terms(self, name: str) -> list[dict[str, int]]:
        return [x if isinstance(x, dict) else {x: 1} if isinstance(x, str) else {"": x} for x in self.axes[name]]

    def meant(self, name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
        axes = self.axes[name]
        full = (1, *shape) if axes[:1] == (1,) and len(shape) == len(axes) - 1 else shape
        return () if name in self.singles and shape == (1,) or full == axes == (1,) * len(axes) else full

    def conversions(self, known: Any, *forms: Any) -> tuple[list[tuple[int, Any]], bool]:
        steps, meant = list[Any](), list(forms)
        for position, (name, form) in enumerate(zip(self.axes, forms)):
            is_array = type(form) is tuple and form[1] and form[0].kind in "biuf"
            if is_array and (shape := self.meant(name, form[1])) != form[1]:
                steps.append((position, _methodcaller("reshape", shape) if shape else lambda x: float(x.item())))
                meant[position] = (form[0], shape, form[2]) if shape else float
        later, is_last = super().conversions(known, *meant)
        return steps + later, is_last

    def sizes(self, shapes: dict[str, tuple[int, ...]], known: Any) -> dict[Any, Any]:
        shapes = {name: meant for name, shape in shapes.items() if (meant := self.meant(name, shape))}
        sizes, sources = {"": 1, **dict(known)}, dict[Any, str]()
        # A sum gives its one missing size, and a later argument may give the others.
        for name, shape in [*shapes.items()] * 2:
            for axis, size in self.implied(name, shape, sizes):
                if axis not in sizes:
                    sizes[axis], sources[axis] = size, name
        for name, shape in shapes.items():
            if shape != (expected := self.shape(name, sizes, "n")):
                others = {sources.get(axis, name) for terms in self.terms(name) for axis in terms}
                reason = f": {self.reasons[name]}" if name in self.reasons else ""
                raise ValueError(_misfit(name, shape, expected, others) + reason)
        return sizes

    def implied(self, name: str, shape: tuple[int, ...], sizes: dict[Any, Any]) -> Iterator[tuple[str, Any]]:
        axes = self.axes[name]
        if len(shape) != len(axes) and not any(str(axis).startswith("...") for axis in axes):
            return
        for position, (axis, terms) in enumerate(zip(axes, self.terms(name))):
            if str(axis).startswith("..."):
                count = max(0, len(shape) - (len(axes) - position - 1))
                yield axis, shape[:count]
                shape = shape[count:]
            elif shape:
                missing = [x for x in terms if x not in sizes]
                if len(missing) == 1 and terms[missing[0]] == 1:
                    yield missing[0], max(0, shape[0] - sum(k * sizes.get(x, 0) for x, k in terms.items()))
                shape = shape[1:]
            else:
                break

    def shape(self, name: str, sizes: dict[Any, Any], unknown: Any) -> tuple[Any, ...]:
        shape: list[Any] = []
        for axis, terms in zip(self.axes[name], self.terms(name)):
            if str(axis).startswith("..."):
                shape += sizes.get(axis, ("...",) if unknown == "n" else ())
            elif unknown == "n" and not terms.keys() <= sizes.keys():
                shape.append(unknown)
            else:
                size = sum(factor * sizes.get(x, unknown) for x, factor in terms.items())
                shape.append(size if unknown == "n" else max(0, size))
        return tuple(shape)


class _JoiningSignature(_OpenSignature):
    """Each of the `parts` of a `concat` is one entry if these parameters are numbers, so they cannot all be spread."""

    def __init__(self, *declared: Any, parts: Any, **options: Any) -> None:
        super().__init__(*declared, **options)
        self.parts = [part.split() for part in parts]

    def sizes(self, shapes: dict[str, tuple[int, ...]], known: Any) -> dict[Any, Any]:
        sizes, numbers = super().sizes(shapes, known), next(case for case in self.cases if case.isdisjoint(shapes))
        for name in (name for part in self.parts if not shapes.keys() & part for name in part if name not in numbers):
            if (shape := self.shape(name, sizes, 1))[0] != 1:
                raise ValueError(
                    f"the number `{name}` may be one entry of a `concat`, or stand for an array of shape {shape}: "
                    "pass an array, or give the parameter a type, such as `Real` or `Tensor[N]`"
                )
        return sizes


def _strided(x: Any) -> tuple[NDArray[np.float64], int, int]:
    """A number or an array as its entries, the distance between two of them, and their count."""
    entries = np.asarray(x, np.float64).reshape(-1)
    return entries, int(isinstance(x, np.ndarray)), len(entries)


def _shaped(entries: NDArray[np.float64], shape: tuple[int, ...]) -> Any:
    return entries.reshape(shape) if shape else entries.item()


def _refuse_nan(**arguments: Any) -> NoReturn:
    name = next(name for name, x in arguments.items() if np.isnan(x).any())
    raise ValueError(f"`{name}` must not be NaN")


def _index(x: Any, size: int, subject: str) -> int:
    """`x` is None for an index that is known only to be wrong."""
    if x is not None and 0 <= x < size and x % 1 == 0:
        return int(x)
    allowed = f"be a whole number from 0 to {size - 1}" if size else "not index an empty axis"
    raise ValueError(f"{subject} must {allowed}" + ("" if x is None else f", but got {x:.16g}"))


def _refuse(status: int, complaints: tuple[tuple[str, str, str], ...], *tested: Any) -> NoReturn:
    """Raises what a kernel's status stands for: a failed check's number, and a missed size or a packed position."""
    detail, number = divmod(status, 2**20)
    subject, message, position = complaints[number - 1]
    if not message:
        for entry in (*np.ravel(tested[number - 1 : number]).tolist(), None):
            _index(entry, detail, subject)
    if detail:
        rank = position.count("{")
        message += position.format(*np.unravel_index(detail - 1, [2 ** (42 // rank)] * rank))
    raise ValueError(f"{subject} {message}")

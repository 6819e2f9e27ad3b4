"""The oracle's tensors, and the primitives on them. Every operation is dense."""

import math
from dataclasses import dataclass
from functools import cache, partial, reduce
from itertools import count
from operator import itemgetter
from typing import NamedTuple

import numpy as np


@partial(np.vectorize, otypes=[float])
def _lgamma(x):
    return math.inf if x > 1e305 or x <= 0 and x == np.floor(x) else math.lgamma(x)


COMPARISONS = {"=": np.equal, "≠": np.not_equal, "<": np.less, "≤": np.less_equal, ">": np.greater}
COMPARISONS["≥"] = np.greater_equal
ARITHMETIC = {"+": np.add, "−": np.subtract, "·": np.multiply, "/": np.divide, "^": np.power}
_SAME_NAME = "mod exp expm1 log1p log2 log10 sqrt abs sign floor ceil round sin cos tan asin acos atan sinh cosh tanh"
ELEMENTWISE = {name: getattr(np, name) for name in _SAME_NAME.split()}
ELEMENTWISE |= {"max": np.maximum, "min": np.minimum, "ln": np.log, "lgamma": _lgamma}
ELEMENTWISE["erf"] = np.vectorize(math.erf, [float])


class Refused(ValueError):
    """A fault that compiled code must raise too."""


@cache
def _nowhere(shape):
    """Marks no entry. It is shared, so most values are known to have no marks without a look at them."""
    marks = np.zeros(shape, bool)
    marks.flags.writeable = False
    return marks


def _filled(array, shape):
    """Broadcasts by copying, which on small arrays is several times quicker than `np.broadcast_to`."""
    result = np.empty(shape, array.dtype)
    result[...] = array
    return result


def _anywhere(marks, shape):
    """The entries that any of several arrays marks."""
    marks = [part for part in marks if part is not _nowhere(part.shape)]
    return _filled(reduce(np.logical_or, marks), shape) if marks else _nowhere(shape)


class Step(NamedTuple):
    """How a value came about: its data are `function` of its operands' data. Later steps have higher numbers."""

    number: int
    kind: str
    function: object
    operands: tuple


_numbers = count()


def _step(kind, function, operands):
    """None for what no variable reaches."""
    for operand in operands:
        if operand.origin:
            return Step(next(_numbers), kind, function, operands)
    return None


@dataclass(slots=True)
class Value:
    """`selects` marks the zeros that hide ∞ and NaN. `fault` marks the entries whose computation failed."""

    data: np.ndarray
    selects: np.ndarray
    fault: np.ndarray
    origin: Step | None = None

    @property
    def shape(self):
        return self.data.shape

    def mapped(self, rearrange):
        """`rearrange` may move, repeat and drop entries."""
        data, unmarked = np.asarray(rearrange(self.data)), _nowhere(self.data.shape)
        selects = _nowhere(data.shape) if self.selects is unmarked else np.asarray(rearrange(self.selects))
        fault = _nowhere(data.shape) if self.fault is unmarked else np.asarray(rearrange(self.fault))
        return Value(data, selects, fault, self.origin and Step(next(_numbers), "moved", rearrange, (self,)))

    def variable(self):
        """The same value under a name of its own."""
        return Value(self.data, self.selects, self.fault, Step(next(_numbers), "moved", np.asarray, (self,)))

    def fixed(self):
        return Value(self.data, self.selects, self.fault)

    def faulty(self, marks):
        return Value(self.data, self.selects, self.fault | marks, self.origin)

    def stored(self):
        """As a weight or a carry holds it: its zeros are plain."""
        return Value(self.data, _nowhere(self.shape), self.fault, self.origin)

    def fitted(self, shape):
        """Broadcast to a shape, after dropping any spare leading axes of size 1."""
        if self.data.shape == shape:
            return self
        spare = max(len(self.shape) - len(shape), 0)
        try:
            return self.mapped(lambda array: _filled(array.reshape(self.shape[spare:]), shape))
        except ValueError:
            raise Refused(f"the shape {self.shape} is not {shape}") from None


def plain(data):
    data = np.array(data, dtype=float)
    return Value(data, _nowhere(data.shape), _nowhere(data.shape))


_broadcast_shapes = cache(np.broadcast_shapes)


def _common(shapes):
    try:
        return _broadcast_shapes(*shapes)
    except ValueError:
        raise Refused(f"the shapes {shapes} differ") from None


def _aligned(values):
    shape = _common([value.shape for value in values])
    return [value.fitted(shape) for value in values]


def merged(combine, values):
    """`combine` may move, repeat and drop the entries of several arrays."""
    data = np.asarray(combine([value.data for value in values]))

    def marks(parts):
        return _nowhere(data.shape) if all(x is _nowhere(x.shape) for x in parts) else np.asarray(combine(parts))

    origin = _step("moved", lambda *arrays: combine(arrays), values)
    return Value(data, marks([value.selects for value in values]), marks([value.fault for value in values]), origin)


def elementwise(function, *operands):
    shape = _common([x.data.shape for x in operands])
    data = np.asarray(function(*[x.data for x in operands]), float)
    data = data if data.shape == shape else _filled(data, shape)
    faults = _anywhere([x.fault for x in operands], shape)
    return Value(data, _nowhere(shape), faults, _step("elementwise", function, operands))


def arithmetic(operator, left, right):
    result = elementwise(ARITHMETIC[operator], left, right)
    if left.selects is _nowhere(left.shape) and right.selects is _nowhere(right.shape):
        return result
    both = left.selects & right.selects
    selects = {"·": left.selects | right.selects, "/": left.selects, "+": both, "−": both, "^": False}[operator]
    return Value(np.where(selects, 0.0, result.data), np.asarray(selects | result.selects), result.fault, result.origin)


def chosen(condition, yes, no):
    condition, *sides = _aligned([condition, yes, no])
    result = merged(lambda arrays: np.where(condition.data != 0, *arrays), sides)
    return Value(result.data, result.selects, _anywhere([result.fault, condition.fault], result.shape), result.origin)


def stacked(entries, shape=None):
    shape = _common([entry.shape for entry in entries]) if shape is None else shape
    return merged(np.stack, [entry.fitted(shape) for entry in entries]) if entries else plain(np.zeros((0, *shape)))


def joined(pieces):
    rank = max(1, *(len(piece.shape) for piece in pieces))
    pieces = [piece.fitted((1,) * (rank - len(piece.shape)) + piece.shape) for piece in pieces]
    entry = _common([piece.shape[1:] for piece in pieces])
    return merged(np.concatenate, [piece.fitted((piece.shape[0], *entry)) for piece in pieces])


@cache
def _axes(pattern, shapes):
    """Each operand's full shape and its index into all the pattern's axes; their sizes; and the reduced ones."""
    inputs, output = pattern.replace(" ", "").split("->")
    terms = inputs.split(",")
    ranks = [len(shape) - len(term) + 3 for term, shape in zip(terms, shapes, strict=True) if "..." in term]
    further = "αβγδεζηθ"[: max([0, *ranks])]
    terms, output = [term.replace("...", further) for term in terms], output.replace("...", further)
    letters = list(dict.fromkeys(output + "".join(terms)))
    shapes = [((1,) * len(term) + shape)[len(shape) :] for term, shape in zip(terms, shapes)]
    seen = [pair for term, shape in zip(terms, shapes) for pair in zip(term, shape)]
    sizes = {letter: _common([(size,) for name, size in seen if name == letter])[0] for letter in letters}
    grid = dict(zip(letters, np.indices(list(sizes.values()), sparse=True)))
    reads = [(tuple(sizes[letter] for letter in term), tuple(grid[letter] for letter in term)) for term in terms]
    return reads, tuple(sizes.values()), tuple(range(len(output), len(letters)))


def _spread(pattern, operands):
    """Each operand over all the pattern's axes, the kept ones first, and the positions of the others."""
    reads, whole, reduced = _axes(pattern, tuple(x.shape for x in operands))
    return [x.fitted(shape).mapped(itemgetter(at)).fitted(whole) for x, (shape, at) in zip(operands, reads)], reduced


def contracted(pattern, factors):
    spread, axes = _spread(pattern, factors)
    return summed(reduce(lambda left, right: arithmetic("·", left, right), spread), axes)


def summed(x, axes):
    origin = _step("summed", partial(np.sum, axis=axes), (x,))
    return Value(np.asarray(x.data.sum(axes)), np.asarray(x.selects.all(axes)), _faults(x, axes), origin)


def _faults(x, reduced):
    kept = tuple(size for axis, size in enumerate(x.shape) if axis not in reduced)
    return _nowhere(kept) if x.fault is _nowhere(x.shape) else np.asarray(x.fault.any(reduced))


def extreme(pattern, x, reduction, empty):
    (spread,), reduced = _spread(pattern, [x])
    function = partial(reduction, axis=reduced, initial=empty)
    result = plain(function(spread.data))
    return Value(result.data, result.selects, _faults(spread, reduced), _step("extreme", function, (spread,)))


def reshaped(x, shape):
    if x.data.size != math.prod(shape):
        raise Refused(f"the shape {x.shape} cannot become {shape}")
    return x.mapped(lambda array: array.reshape(shape))


def solved(matrix, sides):
    """By Gauss and Jordan's elimination in whole numbers. Each division by the pivot before is exact (Bareiss)."""
    (size,) = _common([*((n,) for n in matrix.shape[-2:]), sides.shape[:1], (1,)])
    matrix, sides = matrix.fitted((size, size)), sides.fitted((size, *sides.shape[1:]))
    result = plain(np.zeros(sides.shape))
    spoiled = Value(result.data, result.selects, np.ones(sides.shape, bool))
    if matrix.fault.any() or sides.fault.any() or not np.isfinite(matrix.data).all():
        return spoiled
    above, below = np.frompyfunc(float.as_integer_ratio, 1, 2)(np.hstack([matrix.data, np.eye(size)]))
    rows, pivot = above * (below.max(initial=1) // below), 1
    for k in range(size):
        if not len(usable := k + np.flatnonzero(rows[k:, k])):
            return spoiled
        rows[[k, usable[0]]] = rows[[usable[0], k]]
        pivot_row = rows[k]
        rows = (rows * pivot_row[k] - np.outer(rows[:, k], pivot_row)) // pivot
        rows[k], pivot = pivot_row, pivot_row[k]
    data = np.tensordot((rows[:, size:] / pivot).astype(float), sides.data, 1)
    origin = _step("solved", lambda a, b: np.tensordot(np.linalg.inv(a), b, 1), (matrix, sides))
    return Value(data, result.selects, result.fault, origin)


def _positions(index, size):
    """Whole positions, with `size` itself standing for each bad one."""
    good = (index.data >= 0) & (index.data < size) & (index.data == np.floor(index.data)) & ~index.fault
    return np.where(good, index.data, size).astype(int)


def indexed(base, indices):
    """An index is a Value, a slice, or None for a new axis."""
    used = sum(index is not None for index in indices)
    base = base.fitted((1,) * (used - len(base.shape)) + base.shape)
    _common([index.shape for index in indices if isinstance(index, Value)])
    keys, axis = [], 0
    for index in indices:
        if index is None:
            keys.append(None)
        elif isinstance(index, slice):
            start, stop = index.start or 0, base.shape[axis] if index.stop is None else index.stop
            if not start <= stop <= base.shape[axis]:
                raise Refused(f"the slice {start}:{stop} of {base.shape[axis]} entries")
            keys.append(slice(start, stop))
        else:
            keys.append(_positions(index, base.shape[axis]))
            if np.count_nonzero(keys[-1] == base.shape[axis]):
                base = _with_faulty_end(base, axis)
        axis += index is not None
    return base.mapped(lambda array: _taken(array, keys))


def _with_faulty_end(base, axis):
    filler = plain(np.zeros((*base.shape[:axis], 1, *base.shape[axis + 1 :])))
    return merged(
        lambda arrays: np.concatenate(arrays, axis), [base, Value(filler.data, filler.selects, ~filler.fault)]
    )


def _taken(array, keys):
    """Scalars go first: NumPy would count them as tensor indices when it decides where the paired axes go."""
    is_scalar = [isinstance(key, np.ndarray) and key.ndim == 0 for key in keys]
    first = tuple(int(key) if scalar else slice(None) for key, scalar in zip(keys, is_scalar) if key is not None)
    return np.asarray(array[first])[tuple(key for key, scalar in zip(keys, is_scalar) if not scalar)]


def written(base, indices, value):
    if len(indices) > len(base.shape):
        raise Refused("`put` has more indices than axes")
    indices = _aligned(indices)
    positions = [_positions(index, size) for index, size in zip(indices, base.shape)]
    value = value.fitted(indices[0].shape + base.shape[len(indices) :])
    cells = {entry: tuple(position[entry] for position in positions) for entry in np.ndindex(indices[0].shape)}
    if any(at == size for cell in cells.values() for at, size in zip(cell, base.shape)):
        if not base.data.size:
            raise Refused("`put` into an empty tensor")
        return base.faulty(True)

    def write(arrays):
        old, new = arrays[0].copy(), arrays[1]
        for entry, cell in cells.items():
            old[cell] = new[entry]
        return old

    # A fault stays even in an entry that is written over.
    fault = base.fault.copy()
    for entry, cell in cells.items():
        fault[cell] |= value.fault[entry]
    return merged(write, [base, value]).faulty(fault)

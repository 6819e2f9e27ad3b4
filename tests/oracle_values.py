"""The oracle's tensors, and the primitives on them. Every operation is dense."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

COMPARISONS = {"=": np.equal, "≠": np.not_equal, "<": np.less, "≤": np.less_equal, ">": np.greater}
COMPARISONS["≥"] = np.greater_equal
ARITHMETIC = {"+": np.add, "−": np.subtract, "·": np.multiply, "/": np.divide, "^": np.power}
_SAME_NAME = "mod exp expm1 log1p log2 log10 sqrt abs sign floor ceil round sin cos tan asin acos atan sinh cosh tanh"
ELEMENTWISE = {name: getattr(np, name) for name in _SAME_NAME.split()}
ELEMENTWISE |= {"max": np.maximum, "min": np.minimum, "ln": np.log}


class Refused(ValueError):
    """A fault that compiled code must raise too."""


@dataclass(frozen=True)
class Value:
    """`selects` marks the zeros that hide ∞ and NaN. `fault` marks the entries whose computation failed."""

    data: np.ndarray
    selects: np.ndarray
    fault: np.ndarray

    @property
    def shape(self):
        return self.data.shape

    def mapped(self, rearrange):
        return Value(*(np.asarray(rearrange(array)) for array in (self.data, self.selects, self.fault)))

    def stored(self):
        """As a weight or a carry holds it: its zeros are plain."""
        return Value(self.data, np.zeros(self.shape, bool), self.fault)

    def fitted(self, shape):
        """Broadcast to a shape, after dropping any spare leading axes of size 1."""
        spare = max(len(self.shape) - len(shape), 0)
        try:
            return self.mapped(lambda array: np.broadcast_to(array.reshape(self.shape[spare:]), shape))
        except ValueError:
            raise Refused(f"the shape {self.shape} is not {shape}") from None


def plain(data):
    data = np.array(data, dtype=float)
    return Value(data, np.zeros(data.shape, bool), np.zeros(data.shape, bool))


def _common(shapes):
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise Refused(f"the shapes {shapes} differ") from None


def _aligned(values):
    shape = _common([value.shape for value in values])
    return [value if value.shape == shape else value.fitted(shape) for value in values]


def _merged(combine, values):
    parts = ([getattr(value, part) for value in values] for part in ("data", "selects", "fault"))
    return Value(*(np.asarray(combine(arrays)) for arrays in parts))


def elementwise(function, *operands):
    operands = _aligned(operands)
    result = plain(function(*(operand.data for operand in operands)))
    return Value(result.data, result.selects, np.asarray(reduce(np.logical_or, (x.fault for x in operands))))


def arithmetic(operator, left, right):
    result = elementwise(ARITHMETIC[operator], left, right)
    both = left.selects & right.selects
    selects = {"·": left.selects | right.selects, "/": left.selects, "+": both, "−": both, "^": False}[operator]
    return Value(np.where(selects, 0.0, result.data), np.asarray(selects | result.selects), result.fault)


def chosen(condition, yes, no):
    condition, *sides = _aligned([condition, yes, no])
    result = _merged(lambda arrays: np.where(condition.data != 0, *arrays), sides)
    return Value(result.data, result.selects, np.asarray(result.fault | condition.fault))


def stacked(entries, shape=None):
    shape = _common([entry.shape for entry in entries]) if shape is None else shape
    return _merged(np.stack, [entry.fitted(shape) for entry in entries]) if entries else plain(np.zeros((0, *shape)))


def joined(pieces):
    rank = max(1, *(len(piece.shape) for piece in pieces))
    pieces = [piece.fitted((1,) * (rank - len(piece.shape)) + piece.shape) for piece in pieces]
    entry = _common([piece.shape[1:] for piece in pieces])
    return _merged(np.concatenate, [piece.fitted((piece.shape[0], *entry)) for piece in pieces])


def _spread(pattern, operands):
    """Each operand over all the pattern's axes, the kept ones first, and the positions of the others."""
    inputs, output = pattern.replace(" ", "").split("->")
    terms = inputs.split(",")
    ranks = [len(x.shape) - len(term) + 3 for term, x in zip(terms, operands, strict=True) if "..." in term]
    further = "αβγδεζηθ"[: max([0, *ranks])]
    terms, output = [term.replace("...", further) for term in terms], output.replace("...", further)
    letters = list(dict.fromkeys(output + "".join(terms)))
    shapes = [((1,) * len(term) + x.shape)[len(x.shape) :] for term, x in zip(terms, operands)]
    seen = [pair for term, shape in zip(terms, shapes) for pair in zip(term, shape)]
    sizes = {letter: _common([(size,) for name, size in seen if name == letter])[0] for letter in letters}
    grid = dict(zip(letters, np.indices(list(sizes.values()), sparse=True)))
    spread = [
        x.fitted(tuple(sizes[letter] for letter in term)).mapped(
            lambda array, term=term: array[tuple(grid[letter] for letter in term)]
        )
        for term, x in zip(terms, operands)
    ]
    return [x.fitted(tuple(sizes.values())) for x in spread], tuple(range(len(output), len(letters)))


def contracted(pattern, factors):
    spread, summed = _spread(pattern, factors)
    terms = reduce(lambda left, right: arithmetic("·", left, right), spread)
    return Value(*map(np.asarray, (terms.data.sum(summed), terms.selects.all(summed), terms.fault.any(summed))))


def extreme(pattern, x, reduction, empty):
    (spread,), reduced = _spread(pattern, [x])
    result = plain(reduction(spread.data, reduced, initial=empty))
    return Value(result.data, result.selects, np.asarray(spread.fault.any(reduced)))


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
            base = _with_faulty_end(base, axis)
        axis += index is not None
    return base.mapped(lambda array: _taken(array, keys))


def _with_faulty_end(base, axis):
    filler = plain(np.zeros((*base.shape[:axis], 1, *base.shape[axis + 1 :])))
    return _merged(
        lambda arrays: np.concatenate(arrays, axis), [base, Value(filler.data, filler.selects, ~filler.fault)]
    )


def _taken(array, keys):
    """Scalars go first: NumPy would count them as tensor indices when it decides where the paired axes go."""
    is_scalar = [isinstance(key, np.ndarray) and key.ndim == 0 for key in keys]
    first = tuple(int(key) if scalar else slice(None) for key, scalar in zip(keys, is_scalar) if key is not None)
    return np.asarray(array[first])[tuple(key for key, scalar in zip(keys, is_scalar) if not scalar)]


def written(base, indices, value):
    indices = _aligned(indices)
    positions = [_positions(index, size) for index, size in zip(indices, base.shape)]
    value = value.fitted(indices[0].shape + base.shape[len(indices) :])
    result = base.mapped(np.array)
    for entry in np.ndindex(indices[0].shape):
        cell = tuple(position[entry] for position in positions)
        if any(at == size for at, size in zip(cell, base.shape)):
            if not result.data.size:
                raise Refused("`put` into an empty tensor")
            return Value(result.data, result.selects, np.ones(base.shape, bool))
        result.data[cell], result.selects[cell] = value.data[entry], value.selects[entry]
        result.fault[cell] |= value.fault[entry]
    return result

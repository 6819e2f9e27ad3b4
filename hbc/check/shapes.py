"""Gives every term a shape, from the shapes of the parameters. One rule for each operation."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from hbc import limits
from hbc.check.sizes import ONE, Equations, Shape, Size, Unknown, shown, size_of
from hbc.check.terms import Declared, Term, unwrapped
from hbc.diagnostics import Diagnostic

_ONE_AT_A_TIME = "each step builds on the one before, so give it transitions one at a time"


class Mismatch(Exception):
    def __init__(self, code: str, message: str, hint: str = "") -> None:
        self.code, self.message, self.hint = code, message, hint


class Demand(NamedTuple):
    """A scalar stood where a tensor of this rank was wanted; of at least this rank, if `open_ended`."""

    rank: int
    open_ended: bool


class Shapes:
    """One pass over a method's terms. Unless `strict`, a scalar may be indexed or scanned, as a batch of one."""

    def __init__(
        self, terms: Sequence[Term], params: Mapping[str, Shape], constants: Mapping[str, Shape], strict: bool = False
    ) -> None:
        self.terms, self.params, self.constants, self.strict = terms, params, constants, strict
        self.equations = Equations(size for shape in (*constants.values(), *params.values()) for size in shape)
        self.shapes: dict[Term, Shape] = {}
        # The shape that each operand is read in, where that is not the shape of the result.
        self.operands: dict[Term, list[Shape]] = {}
        self.variables: dict[Term, dict[str, Shape]] = {}
        self.to_check: dict[Term, list[tuple[Size, Size]]] = {}
        self.demands: list[tuple[Term, Demand]] = []
        self.reals: set[Term] = set()
        self.pins: dict[Unknown, str] = {}
        self.met_elementwise: set[Unknown] = set()
        self.whole: set[str] = set()
        self.errors: list[Diagnostic] = []
        self.failed: Term | None = None
        self.carried: dict[Term, Shape] = {}
        self.current = terms[0]

    def run(self, keep_going: bool = False) -> Shapes:
        position = 0
        while position < len(self.terms):
            term = self.current = self.terms[position]
            position += 1
            if term.op == "block" or (self.failed and not all(a in self.shapes or a.op == "block" for a in term.args)):
                continue
            try:
                shape = self.shapes[term] = _RULES[term.op](self, term)
                if len(shape) > limits.RANK:
                    raise Mismatch("E003", f"this has {len(shape)} axes, over the limit of {limits.RANK}")
                if term.op == "loop" and self.widened_a_carry(term):
                    position -= term.position - term.args[0].position + 1
            except Mismatch as mismatch:
                self.shapes.pop(term, None)
                message = f"inside `{term.via}`, {mismatch.message}" if term.via else mismatch.message
                hint = mismatch.hint
                if term.via and term.op != "typed":
                    hint = f"a parameter of `{term.via}` that has no type takes a scalar, or the full shape"
                self.errors.append(Diagnostic(mismatch.code, message, term.span, hint))
                self.failed = self.failed or term
                if not keep_going:
                    break
        return self

    def __getitem__(self, term: Term) -> Shape:
        return self.equations.resolved(self.shapes[term])

    def show(self, shape: Shape) -> str:
        return shown(self.equations.resolved(shape))

    # Sizes

    def equal(self, one: Size, other: Size) -> bool:
        verdict = one is other or self.equations.equate(one, other)
        if verdict is None:
            self.to_check.setdefault(self.current, []).append((one, other))
        return verdict is not False

    def joined_size(self, one: Size, other: Size) -> Size | None:
        if one.is_bundle != other.is_bundle:
            return None
        if one.broadcasts or other.broadcasts:
            return other if one.broadcasts else one
        return one if self.equal(one, other) else None

    def joined(self, one: Shape, other: Shape) -> Shape | None:
        """The shape of an element-wise result, if the two line up."""
        if len(one) < len(other):
            one, other = other, one
        if not other or one == other:
            return one
        extra = len(one) - len(other)
        if extra and all(size.broadcasts for size in other):
            return one
        if not all(size.broadcasts for size in one[:extra]):
            return None
        sizes = [self.joined_size(a, b) for a, b in zip(one[extra:], other)]
        return None if None in sizes else one[:extra] + tuple(size for size in sizes if size is not None)

    def lined_up(self, terms: Sequence[Term], what: str) -> Shape:
        shape: Shape = ()
        for term in terms:
            joined = self.joined(shape, self[term])
            if joined is None:
                long, short = sorted((self.equations.resolved(shape), self[term]), key=len, reverse=True)
                hint = ""
                if len(long) > len(short):
                    new = ["new"] * (len(long) - len(short))
                    trailing = long[: len(short)] != short and (long[len(new) :] == short or long[-1].broadcasts)
                    axes = [*new, *":" * len(short)] if trailing else [*":" * len(short), *new]
                    hint = f"say which axes line up: index the smaller one with `[{', '.join(axes)}]`"
                raise Mismatch("E202", f"{what} {self.show(shape)} and {self.show(self[term])} do not line up", hint)
            shape = joined
        return shape

    def fits(self, shape: Shape, target: Shape) -> bool:
        """Whether a value can fill `target` without changing that shape."""
        while len(shape) > len(target) and shape[0].broadcasts:
            shape = shape[1:]
        joined = self.joined(
            tuple(size._replace(broadcasts=False) if size.broadcasts else size for size in target), shape
        )
        spare = len(target) - len(shape)
        if joined is None and spare > 0 and all(size == ONE for size in target[:spare]):
            return self.fits(shape, target[spare:])
        return joined is not None and len(shape) <= len(target)

    def scalar(self, term: Term, what: str) -> None:
        self.reals.add(unwrapped(term))
        if not all(size.broadcasts for size in self[term]):
            raise Mismatch("E203", f"{what} must be a scalar, but is {self.show(self[term])}")

    def size(self, term: Term, what: str) -> Size:
        self.scalar(term, what)
        size = self.linear(term)
        if term.op == "number" and size.unknowns or not size.unknowns and size.constant < 0:
            hint = "nothing counts from the end: use `rows(x) − 1`" if "slice" in what else ""
            raise Mismatch("E204", f"{what} must be a whole number, 0 or more", hint)
        return size

    def linear(self, term: Term) -> Size:
        term = unwrapped(term)
        if term.op == "number" and term.attr.is_integer() and abs(term.attr) < 2**53:
            return Size(int(term.attr))
        if term.op in ("size", "named"):
            return self.equations.resolve(self.operands[term][0][0])._replace(broadcasts=False)
        if term.op == "constant":
            self.whole.add(term.attr)
            return size_of(Unknown(term.attr, "stated"))
        if term.op == "map" and term.attr in ("+", "−", "·", "neg") and all(self.is_sum(a, 6) for a in term.args):
            left, right = (Size(), *map(self.linear, term.args))[-2:]
            if term.attr != "·":
                return left.plus(right, 1 if term.attr == "+" else -1)
            if not left.unknowns or not right.unknowns:
                return Size().plus(right, left.constant) if right.unknowns else Size().plus(left, right.constant)
        return size_of(Unknown(f"#{term.position}", "computed", term))

    def is_sum(self, term: Term, depth: int) -> bool:
        """Whether a term is a short formula in whole numbers, so that its parts are sizes too."""
        term = unwrapped(term)
        if term.op == "map" and term.attr in ("+", "−", "·", "neg"):
            return depth > 0 and all(self.is_sum(arg, depth - 1) for arg in term.args)
        return bool(term.attr.is_integer()) if term.op == "number" else not self.shapes[term]

    def at_least(self, term: Term, rank: int, what: str, last: bool = False) -> Shape:
        """A term's shape, whose first (or last) `rank` axes are about to be used one by one."""
        shape = self[term]
        if not shape and not self.strict:
            self.demands.append((term, Demand(rank, True)))
            return (ONE,) * rank
        used = shape[len(shape) - rank :] if last else shape[:rank]
        if len(shape) < rank or any(size.is_bundle for size in used):
            raise Mismatch("E203", f"{what} needs {_axes(rank)}, but got {self.show(shape)}")
        return shape

    def matched(self, term: Term, axes: Sequence[str], found: dict[str, Shape], pad: bool = False) -> bool | None:
        """Lines a term's axes up with names. None when the rank is wrong, False when a size is."""
        shape, rank = self[term], len(axes) - ("..." in axes)
        if not shape:
            self.demands += [(term, Demand(rank, "..." in axes))] * bool(axes)
            return True
        while len(shape) > rank and "..." not in axes and shape[0].broadcasts:
            shape = shape[1:]
        if all(size.broadcasts for size in shape) and len(shape) < rank:
            return True
        shape = (ONE,) * (pad and len(shape) == rank - 1) + shape
        if len(shape) < rank or (len(shape) > rank and "..." not in axes):
            return None
        spare = len(shape) - rank
        for axis in axes:
            count = spare if axis == "..." else 1
            part, shape = shape[:count], shape[count:]
            if axis != "..." and part[0].is_bundle:
                return None
            known = found.get(axis, part)
            joined = self.joined(known, part) if len(known) == len(part) else None
            if joined is None:
                return False
            found[axis] = joined
        return True

    # One rule for each operation

    def on_param(self, term: Term) -> Shape:
        return (self.params if term.op == "param" else self.constants).get(term.attr, ())

    def on_weight(self, term: Term) -> Shape:
        sizes = [self.size(arg, "a weight's size") for arg in term.args]
        return tuple(ONE if size == Size(1) else size for size in sizes)

    def on_assign(self, term: Term) -> Shape:
        weight, value = term.args
        if not self.fits(self[value], self[weight]):
            shapes = f"is {self.show(self[weight])}, but this value is {self.show(self[value])}"
            hint = "sum over the batch, or take one transition: declare its parameters `Real`" * (not self[weight])
            raise Mismatch("E202", f"the weight `{term.attr}` {shapes}", hint)
        return self.shapes[weight]

    def on_map(self, term: Term) -> Shape:
        if len(term.args) == 1:
            return self.shapes[term.args[0]]
        if term.attr in ("=", "≠") and any(unwrapped(arg).op == "range" for arg in term.args):
            # `range(n) = a` is a one-hot; a batch of length n must not pass for one entry each.
            self.reals.update(map(unwrapped, term.args))
        known = len(self.equations.solved)
        name = "where" if term.op == "where" else term.attr
        shape = self.lined_up(term.args[:3], f"for `{name}`, the shapes")
        if len(self.equations.solved) > known:
            self.met_elementwise.update(list(self.equations.solved)[known:])
        return shape

    def on_einsum(self, term: Term) -> Shape:
        pattern, found = term.attr, dict[str, Shape]()
        names = [
            ["..." if letter == "." else letter for letter in part] for part in (*pattern.operands, pattern.output)
        ]
        for operand, axes in zip(term.args, names):
            verdict = self.matched(operand, axes, found)
            if not verdict:
                came = ", ".join(self.show(self[arg]) for arg in term.args)
                cause = "has the wrong number of axes" if verdict is None else "gives a letter a second size"
                message = f'"{pattern.text}" does not fit {came}: the operand "{"".join(axes)}" {cause}'
                hint = 'reduce a table with `most("sa->s", x)`, or `least`' * (term.op != "einsum")
                raise Mismatch("E203" if verdict is None else "E202", message, hint)
        if sum(map(len, found.values())) > limits.EINSUM_AXES:
            raise Mismatch("E003", f"this pattern ranges over more than the limit of {limits.EINSUM_AXES} axes")
        self.variables[term] = found
        *self.operands[term], output = (_spelled(axes, found) for axes in names)
        return output

    def on_typed(self, term: Term) -> Shape:
        signature, found = term.attr, dict[str, Shape]()
        stated = list(term.args[len(signature.params) :])
        all_axes = []
        for position, (argument, param) in enumerate(zip(term.args, signature.params)):
            axes = [axis if isinstance(axis, str) else f"{position}.{k}" for k, axis in enumerate(param.axes)]
            all_axes.append(axes)
            if not axes:
                self.reals.add(unwrapped(argument))
            verdict = self.matched(argument, axes, found, pad=param.axes[:1] == (1,))
            for name, axis in zip(axes, param.axes):
                if verdict and isinstance(axis, int):
                    verdict = self.declared_size(found, name, ONE if axis == 1 else Size(axis), term, param)
                elif verdict and axis is None and stated:
                    verdict = self.declared_size(found, name, self.size(stated.pop(0), "a size"), term, param)
            if not verdict:
                raise self.refusal(term, argument, param, found, verdict)
        self.variables[term] = found
        self.operands[term] = [_spelled(axes, found) for axes in all_axes]
        return ()

    def declared_size(self, found: dict[str, Shape], name: str, size: Size, call: Term, param: Declared) -> bool:
        (came,), found[name] = found.get(name, (ONE,)), (size,)
        if size == ONE and not came.broadcasts:
            reason = _one_at_a_time(call, param)
            self.pins |= {u: reason for shape in self.params.values() for s in shape if (u := s.bare) and s == came}
        return came.broadcasts or self.equal(size, came)

    def refusal(
        self, call: Term, argument: Term, param: Declared, found: dict[str, Shape], sizes: bool | None
    ) -> Mismatch:
        came = dict(zip(param.axes, self[argument]))
        known = [
            f"its {axis} must be {self.show(found[axis])[1:-1]}, as in the other arguments"
            for axis in param.axes
            if axis in found and axis != "..." and self.equations.resolved(found[axis]) != (came.get(axis),)
        ]
        message = f"`{call.attr.function}` takes `{param.name}: {param.text}`, but got {self.show(self[argument])}"
        if sizes is None:
            one_row = len(param.axes) == 2 and len(self[argument]) == 1
            return Mismatch("E203", message, "`x[new, :]` makes a matrix of one row, and `[0]` takes it back" * one_row)
        if 1 in param.axes:
            return Mismatch("E202", message, _ONE_AT_A_TIME)
        return Mismatch("E202", message + f": {known[0]}" if known else message)

    def on_fill(self, term: Term) -> Shape:
        (like,) = term.args
        if self.strict and not term.via and not self[like] and like.op in ("number", "constant", "named", "size"):
            name = ("zeros", "ones")[term.attr]
            raise Mismatch(
                "E203", f"`{name}` copies a shape, but got a scalar", f"write `{name}(range(n))` for a vector"
            )
        return self.shapes[like]

    def on_named(self, term: Term) -> Shape:
        self.operands[term] = [self.variables[term.args[0]].get(term.attr, (ONE,))]
        return ()

    def on_size(self, term: Term) -> Shape:
        shape = self.at_least(term.args[0], term.attr + 1, "`cols`" if term.attr else "`rows`")
        self.operands[term] = [shape[term.attr :]]
        return ()

    def on_stack(self, term: Term) -> Shape:
        return (Size(len(term.args)), *self.lined_up(term.args, "in this literal, items of the shapes"))

    def on_concat(self, term: Term) -> Shape:
        shapes = [self[arg] for arg in term.args]
        rank = max(1, *map(len, shapes))
        rest: Shape | None = ()
        for arg, shape in zip(term.args, shapes):
            if not shape and unwrapped(arg).op != "number":
                self.demands.append((arg, Demand(0, True)))
            if shape and (len(shape) < rank - 1 or len(shape) == rank and shape[0].is_bundle):
                rest = None
            rest = None if rest is None else self.joined(rest, shape[len(shape) == rank :])
        if rest is None:
            raise Mismatch("E202", f"`concat` cannot join {', '.join(map(self.show, shapes))} along the first axis")
        self.operands[term] = [(shape[0], *rest) if len(shape) == rank else rest for shape in shapes]
        total = Size()
        for shape in shapes:
            total = total.plus(shape[0] if len(shape) == rank else ONE)
        return (total, *rest)

    def on_index(self, term: Term) -> Shape:
        kinds, (base, *rest) = term.attr, term.args
        count = len(kinds) - kinds.count("n")
        remaining = whole = self.at_least(base, count, "this indexing") if count else self[base]
        shape: list[Size] = []
        indices, places = [], []
        for position, kind in enumerate(kinds):
            if kind == "n":
                shape.append(ONE)
                continue
            size, remaining = remaining[0], remaining[1:]
            if kind == "i":
                indices.append(rest.pop(0))
                places.append((position, len(shape)))
                _refuse_negative(indices[-1])
            elif kind == ":":
                shape.append(size)
            else:
                start = self.size(rest.pop(0), "a slice's start") if kind in ">b" else Size()
                stop = self.size(rest.pop(0), "a slice's end") if kind in "<b" else size
                shape.append(stop.plus(start, -1))
                if any(not gap.unknowns and gap.constant < 0 for gap in (shape[-1], size.plus(stop, -1))):
                    if whole != self[base]:
                        shape[-1] = ONE
                    else:
                        raise Mismatch("E204", f"the slice {start}:{stop} does not fit an axis of size {size}")
        paired = self.lined_up(indices, "indices of the shapes")
        # As in NumPy: paired indices that stand apart put their axes first.
        at = places[0][1] if places and places[-1][0] - places[0][0] == len(places) - 1 else 0
        self.operands[term] = [whole, paired, (Size(at),)]
        return (*shape[:at], *paired, *shape[at:], *remaining)

    def on_put(self, term: Term) -> Shape:
        base, *indices, value = term.args
        shape = self.at_least(base, len(indices), "this `put`")
        paired = self.lined_up(indices, "indices of the shapes")
        cells = paired + shape[len(indices) :]
        if not self.fits(self[value], cells):
            raise Mismatch("E202", f"`put` has {self.show(cells)} to fill, but the value is {self.show(self[value])}")
        self.operands[term] = [shape, paired, cells]
        return shape

    def on_element(self, term: Term) -> Shape:
        self.operands[term] = [self.at_least(term.args[0], 1, "a loop's sequence")]
        return self.operands[term][0][1:]

    def on_loop(self, term: Term) -> Shape:
        form = term.attr
        others = term.args[2 * form.carries + 1 :]
        if form.kind == "converge":
            self.scalar(others[0], "the tolerance")
            return ()
        length = ONE
        for sequence in others:
            joined = self.joined_size(length, (*self[sequence], ONE)[0])
            if joined is None:
                lengths = f"{self.equations.resolve(length)} and {self[sequence][0]}"
                raise Mismatch("E202", f"`{form.kind}` runs along sequences of different lengths: {lengths}")
            length = joined
        return (length,)

    def widened_a_carry(self, loop: Term) -> bool:
        """A scalar start takes the shape that the step gives it; the step must then be looked at again."""
        count, widened = loop.attr.carries, False
        for carry, following in zip(loop.args[:count], loop.args[count : 2 * count]):
            shape, stepped = self[carry], self[following]
            if all(size.broadcasts for size in shape) and not all(size.broadcasts for size in stepped):
                varying = [u.term for size in stepped for u, _ in size.unknowns if u.term]
                if all(term.position < loop.args[0].position for term in varying):
                    self.carried[carry], widened = stepped, True
                    continue
            if not self.fits(stepped, shape):
                shapes = f"starts as {self.show(shape)}, but the step gives {self.show(stepped)}"
                raise Mismatch("E202", f"the carry of `{loop.attr.kind}` {shapes}")
        return widened

    def on_result(self, term: Term) -> Shape:
        loop = term.args[0]
        return (self.shapes[loop] if loop.attr.kind.startswith("scan") else ()) + self.shapes[loop.args[term.attr]]

    def on_draw(self, term: Term) -> Shape:
        self.operands[term] = [self.at_least(term.args[0], 1, "`draw`", last=True)]
        return self.operands[term][0][:-1]

    def on_sized(self, term: Term) -> Shape:
        return tuple(self.size(arg, f"the size given to `{term.op}`") for arg in term.args)


def _refuse_negative(index: Term) -> None:
    if index.op == "map" and index.attr == "neg" and index.args[0].op == "number" and index.args[0].attr:
        raise Mismatch("E204", "an index cannot be negative", "nothing wraps around: the last is `rows(x) − 1`")


def _spelled(axes: Sequence[str], found: dict[str, Shape]) -> Shape:
    return tuple(size for axis in axes for size in found.get(axis, () if axis == "..." else (ONE,)))


def _axes(count: int) -> str:
    return "an axis" if count == 1 else f"{count} axes"


def _one_at_a_time(call: Term, param: Declared) -> str:
    declared = f"`{call.attr.function}` takes transitions one at a time ({param.name}: {param.text})"
    return f"{declared}, since each step builds on the one before"


_RULES: dict[str, Callable[[Shapes, Term], Shape]] = {
    **{name.removeprefix("on_"): rule for name, rule in vars(Shapes).items() if name.startswith("on_")},
    "number": lambda shapes, term: (),
    "constant": Shapes.on_param,
    "where": Shapes.on_map,
    "require": lambda shapes, term: shapes.shapes[term.args[1]],
    "most": Shapes.on_einsum,
    "least": Shapes.on_einsum,
    "argument": lambda shapes, term: shapes.operands[term.args[0]][term.attr],
    "carry": lambda shapes, term: shapes.carried.get(term, shapes.shapes[term.args[0]]),
    **dict.fromkeys(("range", "uniform", "normal"), Shapes.on_sized),
}

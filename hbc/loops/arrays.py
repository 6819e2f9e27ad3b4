"""Each kind of node as operations on whole arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from string import ascii_letters
from typing import Any

from hbc.ir import algebra
from hbc.ir.algebra import factors_of, position_of
from hbc.ir.integers import (
    ZERO,
    as_size,
    axes_for,
    cells,
    extent,
    flat,
    from_linear,
    linear,
    never_negative,
    row_and_column,
    value_of,
)
from hbc.ir.node import LARGEST_SIZE, Node, make, walk
from hbc.ir.sums import substitute
from hbc.ir.windows import Window, window
from hbc.loops.expressions import Expression, cast, constant, function, integer, operation
from hbc.loops.layouts import ALL, Layouts, entrywise, flattened, promoted, subscripted, tupled, whole

ARITHMETIC = ("add", "sub", "mul", "div")


def is_new(node: Node) -> bool:
    """Whether a node's array is surely no view of another."""
    selects_entries = node.op in ("select", "mask") and bool(node.args[0].axes)
    return selects_entries or node.op in (*ARITHMETIC, "call", "max", "min", "reduce")


def _is_read_by_step(read: Node) -> bool:
    """Whether a loop goes through the rows of a table, one in each step."""
    array, *indices = read.args
    if array.op != "table" or not indices or indices[0].op != "step":
        return False
    return array.args[1] is not ZERO and array.sizes[0] is indices[0].args[0]


def _like(node: Node, op: str, *args: Expression, attr: Any = None) -> Expression:
    """An operation that gives a node's value."""
    return Expression(op, args, node.kind, attr, "array" if node.axes or node.shape is not None else "number")


def _conjunction(tests: Sequence[Expression]) -> Expression:
    return reduce(Expression.__and__, tests)


def _lazily(test: Expression, x: Expression, y: Expression) -> Expression:
    return Expression("select", (test, x, y), x.kind, "lazy", x.form)


class Arrays(Layouts):
    def expression(self, node: Node) -> Expression:
        if node.op in (*ARITHMETIC, "mod", "quotient"):
            return self.arithmetic(node)
        if node.op in ("eq", "lt", "le", "and", "or"):
            return self.test(node.op, node.args, node.axes)
        result: Expression = getattr(self, f"on_{node.op}")(node)
        return result

    def test(self, op: str, operands: Sequence[Node], axes: Sequence[Node]) -> Expression:
        return reduce(lambda x, y: entrywise(op, "bool", x, y), [self.aligned(arg, axes) for arg in operands])

    def arithmetic(self, node: Node) -> Expression:
        (x, y), axes = node.args, node.axes
        if node.op in ("div", "mod") and not axes:
            never_zero = y.low > 0 or bool(value_of(y))
            top, bottom = map(self.value if never_zero else self.variable, node.args)
            if node.op == "mod" and node.kind == "real" and "real" not in (x.kind, y.kind):
                top = cast(top, "real")  # Python's remainder of two integers is one, and so would an array of it be.
            return entrywise(node.op, node.kind, top, bottom, attr=never_zero)
        if "real" in (x.kind, y.kind):
            return entrywise(node.op, node.kind, self.aligned(x, axes), self.aligned(y, axes))
        first = self.real(x, axes) if node.kind == "real" else self.number(x, axes)
        return entrywise(node.op, node.kind, first, self.number(y, axes))

    def on_axis(self, node: Node) -> Expression:
        return whole("arange", "int", self.value(node.args[0]))

    def on_known(self, node: Node) -> Expression:
        return entrywise("eq", "bool", x := self.variable(node.args[0]), x)

    def on_neg(self, node: Node) -> Expression:
        return entrywise("neg", node.kind, self.number(node.args[0], node.axes))

    def on_not(self, node: Node) -> Expression:
        inner = node.args[0]
        if inner.op == "eq" and self.routine.uses[inner] == 1:
            return self.test("ne", inner.args, node.axes)
        return entrywise("not", "bool", self.value(inner))

    def on_normal(self, node: Node) -> Expression:
        """Subnormals go when the live set is pruned."""
        x = self.value(node.args[0])
        return x if node.axes else promoted(x, node.kind)

    def on_pow(self, node: Node) -> Expression:
        return _like(node, "pow", *(self.real(arg, node.axes) for arg in node.args))

    def on_call(self, node: Node) -> Expression:
        x = self.real(node.args[0], node.axes)
        return whole("function", "real", x, attr=node.attr) if node.axes else function(node.attr, x)

    def on_max(self, node: Node) -> Expression:
        if node.axes:
            return whole("extreme", node.kind, *(self.aligned(arg, node.axes) for arg in node.args), attr=node.op)
        for arg in node.args:
            self.variable(arg)
        x, y = (self.real(arg) if node.kind == "real" else promoted(self.value(arg), node.kind) for arg in node.args)
        return _lazily((x > y if node.op == "max" else x < y) | x.differs(x), x, y)

    on_min = on_max

    def on_select(self, node: Node) -> Expression:
        if node.args[0].axes:
            return self.entrywise_select(node)

        def side(part: Node) -> Expression:
            if not node.axes:
                return self.real(part) if node.kind == "real" else promoted(self.value(part), node.kind)
            x = self.spread(part, node.axes)
            return x if part.kind == node.kind else whole("widened", node.kind, x)

        test = self.variable(node.args[0])
        other = self.operand(node, 2, side) if node.op == "select" else self.zeros(node)
        return self.view(_like(node, "select", test, self.operand(node, 1, side), other, attr="lazy"), node)

    on_mask = on_select

    def on_within(self, node: Node) -> Expression:
        """A window on an empty vector is zeros by itself."""
        entry = node.args[1]
        stretch = entry.op == "read" and entry.args[0].op == "array" and entry.axes and self.window_of(entry)
        if stretch and all(position.axes or size.low for position, size in zip(stretch.indices, stretch.sizes)):
            return self.value(entry)
        return self.on_select(node)

    def entrywise_select(self, node: Node) -> Expression:
        condition, x = node.args[:2]
        if node.op == "mask" and (node.kind != "real" or x.op == "const" and math.isfinite(float(x.attr))):
            return whole("masked", node.kind, self.aligned(condition, node.axes), self.aligned(x, node.axes))
        sides = [*(self.aligned(arg, node.axes) for arg in node.args[1:]), constant(0, node.kind)][:2]
        scalars = [self.variable(test) for test in algebra.conjuncts(condition) if not test.axes]
        condition = algebra.both(*(test for test in algebra.conjuncts(condition) if test.axes))
        # `where` needs no comparison to tell zero from the rest, and can swap its sides in place of a `not`.
        flipped, named = False, bool(scalars)
        while not self.find(condition) and (
            condition.op == "not" or condition.op == "eq" and condition.args[1] is ZERO
        ):
            if condition.op == "not" and condition.args[0].op == "eq" and condition.args[0].args[1] is not ZERO:
                break
            named |= self.routine.uses[condition] > 1
            condition, flipped = condition.args[0], not flipped
        test = self.aligned(condition, node.axes, self.value(condition, named))
        if scalars:
            test = _lazily(_conjunction(scalars), test, whole("full_like", test.kind, test, integer(flipped)))
        return whole("where", node.kind, test, *(sides[::-1] if flipped else sides))

    def on_absent(self, node: Node) -> Expression:
        return self.zeros(node)

    def on_join(self, node: Node) -> Expression:
        position, *lengths, x, y = node.args
        (axis,) = position.axes
        offset, others = algebra.sub(position, axis), [other for other in node.axes if other is not axis]
        inside = list(walk((x, y), lambda part: bool(part.axes)))
        # A table over the axis holds only the window, and a piece would be read beyond it.
        is_whole = offset is ZERO and extent(axis) is as_size(algebra.add(*lengths))
        tabled = not is_whole and any(part.op == "read" and axis in part.args[1:] for part in inside)
        derived = tabled or any(part.op in ("match", "scatter") for part in inside)
        if derived or offset.axes or not never_negative(linear(offset)):
            return self.spread(algebra.select(algebra.compare("lt", position, lengths[0]), x, y), node.axes)
        pieces = []
        for part, length, start in zip((x, y), lengths, (ZERO, lengths[0])):
            (along,) = axes_for([length], others)
            piece = substitute(part, {axis: algebra.sub(algebra.add(along, start), offset)})
            axes = [along if other is axis else other for other in node.axes]
            zero = algebra.is_zero(piece)
            pieces.append(whole("zeros", node.kind, self.shape_over(axes)) if zero else self.spread(piece, axes))
        at = node.axes.index(axis)
        window = whole("slice", "int", self.variable(offset), self.value(algebra.add(offset, extent(axis))))
        return subscripted(whole("concatenate", node.kind, tupled(pieces), integer(at)), *[ALL] * at, window)

    def on_valid(self, node: Node) -> Expression:
        return _like(node, node.op, *map(self.variable, node.args))

    on_index = on_valid

    def on_size(self, node: Node) -> Expression:
        x = self.variable(node.args[0])
        bounds = entrywise("le", "bool", integer(0), x), entrywise("le", "bool", x, integer(LARGEST_SIZE))
        small = entrywise("and", "bool", *bounds)
        if node.axes:  # An inner loop's length at every step of the outer one.
            return whole("converted", "int", whole("where", x.kind, small, x, integer(0)))
        return _lazily(small, Expression("cast", (x,), "int"), integer(0))

    def on_flat(self, node: Node) -> Expression:
        row, width, column = (self.aligned(part, node.axes) for part in row_and_column(node))
        return entrywise("add", "int", entrywise("mul", "int", row, width), column)

    def on_part(self, node: Node) -> Expression:
        cell, *sizes = node.args
        x = self.value(cell)
        if later := sizes[node.attr + 1 :]:
            x = entrywise("quotient", "int", x, self.value(cells(later)))
        return entrywise("mod", "int", x, self.value(sizes[node.attr])) if node.attr else x

    def on_uniform(self, node: Node) -> Expression:
        key, *counters = node.args
        word, varying = cast(self.value(key), "word") + node.attr[0], []
        for counter, stride in zip(counters, node.attr[1:]):
            if counter.axes:
                varying.append(tupled([self.aligned(counter, node.axes), constant(stride, "word")]))
            else:
                word = word + cast(self.value(counter), "word") * stride
        return whole("uniforms", "real", word, *varying) if varying else operation("random", word)

    def on_read(self, node: Node) -> Expression:
        array, *indices = node.args
        by_step = _is_read_by_step(node)
        if by_step and len(indices) == 1:
            return _like(node, "subscript", self.variable(make("listed", (array,))), tupled([self.value(indices[0])]))
        x = self.variable(make("rows", (array,))) if by_step else self.value(array)
        if x.form == "number":
            return operation("copy", x)
        if not node.axes:
            return _like(node, "item", x, *map(self.value, indices))
        if (cell := position_of(node)) in self.passes:
            return self.view(subscripted(flattened(x, len(indices)), self.passes[cell][1]), node)
        if stretch := self.window_of(node):
            matrix = whole("window", node.kind, x, self.value(stretch.start), self.shape(stretch.sizes))
            at = [ALL if position.axes else self.value(position) for position in stretch.indices]
            return self.view(subscripted(matrix, *at), node)
        slices = [self.sliced(position, size, node) for position, size in zip(indices, array.sizes)]
        if all(slices):
            if all(part is ALL for part in slices):
                self.views.add(x)
                return x
            return self.view(subscripted(x, *filter(None, slices)), node)
        lead = len(indices) - next(k for k, part in enumerate(reversed(slices)) if part is not ALL)
        cell = flat(indices[:lead], array.sizes[:lead])
        if cell.axes + tuple(indices[lead:]) != node.axes:
            cell, lead = position_of(node), len(indices)
        position = self.aligned(cell, node.axes[: len(cell.axes)])
        if lead == len(indices):
            return whole("take", node.kind, x, position)
        if lead > 1:
            x = whole("reshape", node.kind, x, self.shape([cells(array.sizes[:lead]), *array.sizes[lead:]]))
        return whole("take_rows", node.kind, x, position)

    @staticmethod
    def window_of(entry: Node) -> Window | None:
        """The stretch of a vector whose whole axes a read takes, in their order, unless it is a plain slice."""
        if len(entry.args) != 2 or not (stretch := window(entry.args[1])):
            return None
        spanned = [(position, size) for position, size in zip(stretch.indices, stretch.sizes) if position.axes]
        sliced = len(stretch.sizes) == 1 and entry.args[1].op != "index"
        return stretch if not sliced and spanned == [(axis, extent(axis)) for axis in entry.axes] else None

    def on_listed(self, node: Node) -> Expression:
        """A loop that reads a table entry by entry reads a list sooner."""
        (array,) = node.args
        body = array.args[0]
        direct = body.axes and body.kind == array.kind and not self.find(array)
        return whole("listed", array.kind, self.value(body if direct else array))

    def on_rows(self, node: Node) -> Expression:
        """A table that one read takes row by row needs no memory of its own."""
        (array,) = node.args
        body, *axes = array.args
        if self.find(array) or self.routine.uses[array] > 1 or len(body.axes) < len(axes) or not is_new(body):
            return self.value(array)
        return whole("contiguous", array.kind, self.aligned(body, axes))

    def sliced(self, position: Node, size: Node, entry: Node) -> Expression | None:
        """An index as a number or a slice, if it is one."""
        if not position.axes:
            return self.value(position)
        offset, factors = linear(position)
        axis = position.axes[0]
        shared = sum(axis in other.axes for other in entry.args[1:]) > 1 or axis.attr < 0
        if shared or factors.pop(axis, 0) != 1 or any(node.axes for node in factors):
            return None
        start = from_linear((offset, factors))
        if start is ZERO and extent(axis) is size:
            return ALL
        first = self.variable(start)
        return whole("slice", "int", first, entrywise("add", "int", first, self.value(extent(axis))))

    def on_reduce(self, node: Node) -> Expression:
        op, (body, *bound) = node.attr, node.args
        if op == "all" and body.op == "known" and not node.axes:
            return ~operation("has_nan", self.variable(body.args[0]))
        factors = factors_of(body) if op == "sum" else []
        if sum(bool(factor.axes) for factor in factors) > 1 and not self.find(body):
            return self.contraction(node, factors)
        x = self.aligned(body, (*node.axes, *bound))
        if op in ("max", "min") and body.kind != "real":
            x = whole("converted", "real", x)
        return _like(node, "reduce", x, attr=(op, len(bound)))

    def contraction(self, node: Node, factors: Sequence[Node]) -> Expression:
        # NumPy takes longer to plan a product of three than to compute a small one, so what can be is left outside.
        summed = [factor for factor in factors if not set(factor.axes) <= set(node.axes)]
        if len(summed) < 2 or not set(node.axes) <= {axis for factor in summed for axis in factor.axes}:
            summed = [factor for factor in factors if factor.axes]
        varying = sorted(summed, key=lambda factor: -len(factor.axes))
        letters = dict(zip(dict.fromkeys(axis for factor in varying for axis in factor.axes), ascii_letters))
        subscripts = tuple("".join(letters[axis] for axis in part.axes) for part in (*varying, node))
        x = _like(node, "contract", *(self.real(factor, factor.axes) for factor in varying), attr=subscripts)
        for factor in factors:
            if factor not in summed:
                x = entrywise("mul", node.kind, x, self.aligned(factor, node.axes))
        # A factor that is applied after the sum would turn an empty one into 0·∞.
        outside = [extent(axis) for axis in node.args[1:] if any(axis not in factor.axes for factor in factors)]
        some = [promoted(self.value(size), "bool") for size in outside if not size.low]
        return _lazily(_conjunction(some), x, self.zeros(node)) if some else x

    def on_draw(self, node: Node) -> Expression:
        weights, threshold, axis = node.args
        return _like(node, "draw", self.spread(weights, (*node.axes, axis)), self.spread(threshold, node.axes))

    def on_table(self, node: Node) -> Expression:
        body, *axes = node.args
        x = self.spread(body, axes)
        # A loop reads rows quickest when each lies in one piece.
        return x if list(body.axes) == axes[: len(body.axes)] else whole("contiguous", x.kind, x)

    def on_scatter(self, node: Node) -> Expression:
        value, cell, *axes = node.args
        operands = [self.spread(part, axes) for part in (cell, value)]
        if len(axes) > 1:
            operands = [whole("ravel", x.kind, x) for x in operands]
        size = integer(0) if self.is_read_where_it_fell(node) else self.value(cells(node.sizes))
        if node.attr != "sum":
            x = whole("scatter", "real", *operands, size, attr=node.attr)
        else:
            counted = value.op == "const" and value.attr == 1
            x = whole("bincount", "real", size, *(operands[:1] if counted else operands))
            if cells(node.sizes).low == 0 and not (cell.op == "read" and cell.args[0].op == "match"):
                x = subscripted(x, whole("slice", "int", integer(0), size))
            # NumPy counts in integers, and gives integers for an empty batch too.
            x = whole("converted", "real", x)
        return x if len(node.sizes) == 1 else whole("reshape", "real", x, self.shape(node.sizes))

    def is_read_where_it_fell(self, scatter: Node) -> bool:
        """Whether a sum by bin is read only at its own terms' bins, so that it need have no others."""
        _, cell, *axes = scatter.args
        if scatter.attr != "sum" or cell.op != "read" or cell.args[0].op != "match":
            return False
        bins = cell.args[0]
        is_whole = list(cell.args[1:]) == axes and tuple(map(extent, axes)) == bins.sizes
        users = (node for node in self.routine.guards if scatter in node.args)
        return is_whole and all(x.op == x.args[-1].op == "read" and x.args[-1].args[0] is bins for x in users)

    def on_solve(self, node: Node) -> Expression:
        return whole("solved", "real", *(self.value(array) for array in node.args))

    def on_concatenation(self, node: Node) -> Expression:
        return whole("end_to_end", "real", *map(self.value, node.args))

    def on_order(self, node: Node) -> Expression:
        x = self.value(node.args[0])
        return whole("argsort", "int", x) if x.form == "array" else whole("zeros", "int", self.shape(node.sizes))

    def on_match(self, node: Node) -> Expression:
        keys, probes, size, bins = node.args
        if keys is probes and len(node.sizes) == 1 and bins.op == "select" and bins.args[1] is size:
            x, small = self.variable(keys), bins.args[0]
            sized = (y for y in self.routine.guards if y is not node and bins in (*y.args, *(y.shape or ())))
            if all(y.op == "scatter" and self.is_read_where_it_fell(y) for y in sized):
                # Only a count of bins could go wrong for an empty table.
                empty = algebra.compare("lt", ZERO, size)
                small = algebra.both(*(test for test in algebra.conjuncts(small) if test is not empty))
            return _lazily(self.value(small), x, whole("leaders", "int", x))
        return whole("match", "int", *map(self.value, node.args))

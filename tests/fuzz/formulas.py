"""Random expressions of a wanted shape. A shape is a tuple of sizes as the source spells them.

Every choice is one call of `below(n)`, and 0 is the simplest answer, so Hypothesis or a seeded generator can drive it.
"""

from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

NUMBERS = ("1", "0", "2", "0.5", "(−1)", "3", "0.25", "(−1.5)")
STEPPED = ("abs", "sign", "floor", "ceil", "round")
SMOOTH = ("exp", "tanh", "sqrt", "ln", "expm1", "log1p", "log2", "sin", "cos", "atan", "asin", "cosh")
SMOOTH += ("log10", "tan", "acos", "sinh", "lgamma", "erf")
COMPARISONS = ("=", "<", "≠", "≤", ">", "≥")
# The message of a check whose entries do not line up with its value's, even if their sizes happen to be equal.
UNRELATED = "unrelated"
STREAMS = ("N", "...")
_STEP_SORTS = ("real", "real", "flag")
DERIVED = ("A + 1", "A − 1", "k")


@dataclass(eq=False)
class Formula:
    """Text with holes. `shape` is None for a piece that no other formula can stand in for."""

    template: str
    parts: list
    shape: tuple | None

    def __str__(self):
        return self.template.format(*self.parts)


class Variable(NamedTuple):
    """`sort` is "real", "flag", "rate", "count", or the size that its entries are indices into."""

    name: str
    shape: tuple
    sort: str = "real"


def holes(count):
    return ", ".join(["{}"] * count)


class Formulas:
    """Writes the expressions of one method, and collects the parameters that they call for."""

    def __init__(self, below, scope=(), sizes=("S", "A", "N"), large=False, draws=False):
        self.below, self.scope, self.sizes, self.large, self.draws = below, list(scope), sizes, large, draws
        self.params, self.written, self.named, self.rank = [], [], 0, 0

    def pick(self, options):
        return options[self.below(len(options))]

    def one_in(self, n):
        return self.below(n) == n - 1

    def shuffled(self, items):
        items = list(items)
        return [items.pop(self.below(len(items))) for _ in range(len(items))]

    def fresh(self, prefix, shape, sort="real"):
        self.named += 1
        return Variable(f"{prefix}{self.named}", shape, sort)

    @contextmanager
    def having(self, *variables):
        outer, self.scope = self.scope, [*variables, *self.scope]
        yield
        self.scope = outer

    def size(self, beside=()):
        self.rank = max(self.rank, len(beside) + 1)
        size = self.pick(self.sizes if not self.one_in(5) else ("2", "3", *DERIVED) * 2 + ("0",))
        # The oracle is too slow for a large size twice over, or inside a loop.
        crowded = "S" in beside or any(variable.name[0] == "e" for variable in self.scope)
        return "A" if self.large and size == "S" and crowded else size

    def shape(self, most=3):
        shape = ()
        for _ in range(min(most, self.pick((0, 1, 1, 1, 2, 2, 2, 3)))):
            shape += (self.size(shape),)
        return shape

    # Leaves

    def parameter(self, shape, sort):
        known = [param for param in self.params if (param.shape, param.sort) == (shape, sort)]
        if not known or (len(self.params) < 6 and self.one_in(3)):
            known = [self.fresh({"real": "x", "flag": "c", "rate": "g"}.get(sort, "i"), shape, sort)]
            self.params += known
        return self.pick(known)

    def leaf(self, shape, sort="real"):
        near = [variable for variable in self.scope if (variable.shape, variable.sort) == (shape, sort)]
        if near and not self.one_in(4):
            return Formula(near[min(self.below(len(near)), self.below(len(near)))].name, [], shape)
        for axis, size in enumerate(shape):
            if size in DERIVED and (size != "A + 1" or not self.one_in(3)):
                return self.resized(shape, axis, lambda other: self.leaf(other, sort))
        return Formula(self.parameter(shape, sort).name, [], shape)

    def resized(self, shape, axis, make):
        """A tensor with a derived size, from one whose size there is A."""
        base, before = make((*shape[:axis], "A", *shape[axis + 1 :])), ":, " * axis
        if shape[axis] == "A − 1":
            return Formula(f"{{}}[{before}{self.pick(('1:', ':A − 1'))}]", [base], shape)
        if shape[axis] == "A + 1" and axis == 0:
            return Formula("concat({}, {})", self.shuffled([base, make(shape[1:])]), shape)
        if shape[axis] == "k" and self.one_in(3):
            return Formula(f"{{}}[{before}:k]", [base], shape)
        return Formula(f"{{}}[{before}mod(range({shape[axis]}), A)]", [base], shape)

    def number(self):
        return Formula(self.pick(("∞", "(−∞)")) if self.one_in(16) else self.pick(NUMBERS), [], ())

    # Broadcasting

    def along(self, shape, kept, make):
        """A tensor over some of a shape's axes, with `new` for the others."""
        inner = make(tuple(size for size, keep in zip(shape, kept) if keep))
        if all(kept) or not any(kept):
            return inner
        return Formula(f"{{}}[{', '.join(':' if keep else 'new' for keep in kept)}]", [inner], None)

    def loose(self, shape, depth, make=None):
        """Anything that broadcasts to a shape."""
        if make is None and self.one_in(4):
            return self.number()
        return self.along(shape, [not self.one_in(3) for _ in shape], lambda part: (make or self.real)(part, depth))

    def pair(self, shape, depth):
        """Two operands that make up a shape between them."""
        if len(shape) > 1 and self.one_in(5):
            kept = [self.one_in(2) for _ in shape]
            sides = (kept, [not keep for keep in kept])
            return [self.along(shape, side, lambda part: self.real(part, depth)) for side in sides]
        return self.shuffled([self.real(shape, depth), self.loose(shape, depth)])

    # Truth values and indices

    def flag(self, shape, depth):
        match self.below(6) if depth > 0 else self.below(2):
            case 0:
                return self.leaf(shape, "flag")
            case 1 if shape:
                return self.hot(shape, depth)
            case 2:
                both = [self.flag(shape, depth - 1), self.loose(shape, depth - 1, self.flag)]
                return Formula(self.pick(("({} · {})", "max({}, {})", "({} + {})", "min({}, {})")), both, shape)
            case 3:
                return Formula(self.pick(("(1 − {})", "({} = 0)")), [self.flag(shape, depth - 1)], shape)
        return Formula(f"({{}} {self.pick(COMPARISONS)} {{}})", self.pair(shape, depth - 1), shape)

    def hot(self, shape, depth):
        """A one-hot along one axis."""
        if len(shape) == 2 and self.one_in(3):
            return Formula(f"marked(range({shape[1]}), {{}})", [self.index(shape[:1], shape[1], depth - 1)], shape)
        axis = len(shape) - 1 if not self.one_in(4) else self.below(len(shape))
        kept = [position == axis for position in range(len(shape))]
        ids = self.pick(("range({0})",) * 5 + ("(range({0}) + 1)", "({0} − 1 − range({0}))", "floor(range({0}) / 2)"))
        sides = [
            self.along(shape, kept, lambda part: Formula(ids.format(shape[axis]), [], part)),
            self.along(shape, [not keep for keep in kept], lambda part: self.index(part, shape[axis], depth - 1, 3)),
        ]
        return Formula("({} = {})", self.shuffled(sides), shape)

    def index(self, shape, size, depth, wild=30):
        """Indices into `size`. One formula in `wild` may hold invalid ones."""
        if self.one_in(wild):
            return Formula(self.pick(("({} + 1)", "({} − 1)", "({} / 2)")), [self.leaf(shape, size)], shape)
        match self.below(11) if depth > 0 else self.below(5):
            case 3 if shape == (size,):
                return Formula(self.pick(("range({0})", "({0} − 1 − range({0}))")).format(size), [], shape)
            case 3 if len(shape) == 1:
                return Formula(f"mod(range({shape[0]}) · {self.pick('123')}, {size})", [], shape)
            case 4 if not shape:
                return Formula(self.pick(("0", f"({size} − 1)")), [], shape)
            case 5:
                return Formula(f"mod(floor({{}}), {size})", [self.real(shape, depth - 1)], shape)
            case 6:
                other = self.size(shape)
                return Formula("{}[{}]", [self.index((other,), size, depth - 1), self.index(shape, other, 0)], shape)
            case 7:
                sides = [self.index(shape, size, depth - 1) for _ in range(2)]
                return Formula("where({}, {}, {})", [self.loose(shape, depth - 1, self.flag), *sides], shape)
            case 8:
                moved = self.pick((f"min({{}} + 1, {size} − 1)", "max({} − 1, 0)", f"mod({{}} − 1, {size})"))
                return Formula(moved, [self.index(shape, size, depth - 1)], shape)
        return self.leaf(shape, size)

    # Numbers

    def real(self, shape, depth):
        self.rank = max(self.rank, len(shape))
        if depth <= 0 or len(shape) > 4:
            return self.leaf(shape)
        earlier = [made for scope, made in self.written if made.shape == shape and set(scope) <= set(self.scope)]
        if earlier and self.one_in(6):
            return self.pick(earlier)
        made = self.pick(self.rules(shape))(shape, depth - 1 - self.one_in(3))
        self.written.append((tuple(self.scope), made))
        return made

    def rules(self, shape):
        rules = [self.plain, *[self.binary] * 5, self.unary, *[self.einsum] * 4, self.extreme, self.where, self.where]
        rules += [self.indexed, self.indexed, self.flag, self.let, self.loop, self.loop, self.guarded, self.filled]
        rules += [self.matched, self.prelude, self.chase, *([self.converge, self.until] if self.one_in(3) else [])]
        rules += [self.prefixes] if not self.large and self.one_in(3) else []
        rules += [self.put, self.scatter, self.scatter, self.concat, self.literal, self.solve] if shape else []
        rules += [self.pick((self.reshaped, self.reshaped, self.sorted))] if shape else []
        return rules + [self.drawn] * (3 * self.draws)

    def plain(self, shape, depth):
        return self.leaf(shape)

    def binary(self, shape, depth):
        forms = ("({} + {})", "({} · {})", "({} − {})") * 3 + ("max({}, {})", "min({}, {})", "({} / {})", "mod({}, {})")
        forms += ("((abs({}) + 0.5)^{})", "where({0} = 0, 0, {0} · {1})")
        return Formula(self.pick(forms), self.pair(shape, depth), shape)

    def unary(self, shape, depth):
        forms = ["(−{})", "({}²)", "({}^3)", "(2^{})", "({} / 2)", "safe({})", "({}^0)", "({}^1)", "fixed({})"]
        forms += [f"{name}({{}})" for name in (*STEPPED, self.pick(SMOOTH), self.pick(SMOOTH))]
        return Formula(self.pick(forms), [self.real(shape, depth)], shape)

    def filled(self, shape, depth):
        match self.below(4):
            case 0 if len(shape) == 1:
                return Formula(f"range({shape[0]})", [], shape)
            case 0 if not shape:
                return Formula("rows({})", [self.real((self.size(),), depth)], shape)
            case 1:
                return self.index(shape, self.size(), depth)
            case 2:
                form = self.pick(("({} ≠ 3)", "({} < ∞)", "({} ≥ −1.5)", "({} − 3)"))
                test = Formula(form, [self.real(tested := self.shape(1), 0)], None)
                message = "no" if tested == shape[: len(tested)] else UNRELATED
                return Formula(f'require({{}}, "{message}", {{}})', [test, self.real(shape, depth)], shape)
        return Formula(self.pick(("ones({})", "zeros({})")) if shape else "{}", [self.real(shape, depth)], shape)

    def factor(self, shape, depth):
        if shape and self.one_in(16):
            return Formula("({} − {} · {})", [self.hot(shape, 0), self.real((), 0), self.hot(shape, 0)], shape)
        return self.hot(shape, depth) if shape and self.one_in(3) else self.real(shape, depth)

    def lettered(self, shape):
        sizes = dict(zip("abcdefgh", shape))
        for letter in "ijl"[: self.pick((1, 1, 0, 2, 1, 2))]:
            sizes[letter] = self.size(sizes.values())
        return sizes, "abcdefgh"[: len(shape)]

    def einsum(self, shape, depth):
        sizes, output = self.lettered(shape)
        terms = [[] for _ in range(self.pick((1, 2, 2, 2, 3, 3, 4)))]
        for letter in sizes:
            for term in self.shuffled(terms)[: 1 + self.below(2) + (letter not in output and self.one_in(3))]:
                term += [letter] * (1 + (self.one_in(12) and not self.large))
        terms = ["".join(self.shuffled(term)) for term in terms]
        depth -= len(terms) > 2
        factors = [self.factor(tuple(sizes[letter] for letter in term), depth) for term in terms]
        pattern = f"{','.join(terms)}->{output}"
        if sizes and self.one_in(6) and all(term.count(letter := [*sizes][-1]) <= 1 for term in terms):
            pattern = pattern.replace(letter, "...")
        return Formula(f'einsum("{pattern}", {holes(len(terms))})', factors, shape)

    def extreme(self, shape, depth):
        sizes, output = self.lettered(shape)
        term = "".join(self.shuffled(sizes))
        whole, name = tuple(sizes[letter] for letter in term), self.pick(("most", "least"))
        operand = self.real(whole, depth)
        if whole and self.one_in(3):
            other = "−∞" if name == "most" else "∞"
            operand = Formula(f"where({{}}, {{}}, {other})", [self.hot(whole, depth), operand], whole)
        return Formula(f'{name}("{term}->{output}", {{}})', [operand], shape)

    def scatter(self, shape, depth):
        """Samples summed into cells; further axes ride along."""
        batch, letters = self.size(shape), "abcdefgh"[: len(shape)]
        keyed = [axis for axis in range(len(shape)) if not self.one_in(4)] or [0]
        riding = [axis for axis in range(len(shape)) if axis not in keyed]
        terms = [f"i{letters[axis]}" for axis in keyed]
        factors = [self.hot((batch, shape[axis]), depth) for axis in keyed]
        if riding or not self.one_in(4):
            terms.append("i" + "".join(letters[axis] for axis in riding))
            factors.append(self.real((batch, *(shape[axis] for axis in riding)), depth))
        total = f'einsum("{",".join(terms)}->{letters}", {", ".join(f"{{{k}}}" for k in range(len(terms)))})'
        if not riding and self.one_in(3):
            hots = ", ".join(f"{{{k}}}" for k in range(len(keyed)))
            count = f'einsum("{",".join(terms[: len(keyed)])}->{letters}", {hots})'
            total = self.pick((f"({total} / safe({count}))", f"({total} / max({count}, 1))", f"({count} > 0)"))
        return Formula(total, factors, shape)

    def matched(self, shape, depth):
        """The sum of the samples whose index equals a sought one."""
        batch, size, letters = self.size(shape), self.size(), "abcdefgh"[: len(shape)]
        wide = (*shape, batch)
        sought = self.along(wide, [*(True for _ in shape), False], lambda part: self.index(part, size, 0))
        samples = self.along(wide, [*(False for _ in shape), True], lambda part: self.index(part, size, 0))
        parts = [sought, samples, self.real((batch,), depth)]
        return Formula(f'einsum("{letters}i,i->{letters}", {{}} = {{}}, {{}})', parts, shape)

    def prelude(self, shape, depth):
        size = self.size(shape)
        calls = {
            0: [
                ("sum({})", (size,)),
                ("max({})", (size,)),
                ("dot({}, {})", (size,), (size,)),
                ("mean({})", (size, "2")),
            ],
            1: [("rowMost({})", (*shape, size)), ("rowSum({})", (*shape, size))],
            2: [("greedyOf({})", shape), ("transpose({})", shape[::-1]), ("exploring({}, 0.5)", shape)],
        }.get(len(shape), [("safe({})", shape)])
        if len(shape) == 2:
            calls += [("mul({}, {})", (shape[0], size), (size, shape[1])), ("softmaxRows({})", shape)]
        template, *shapes = self.pick(calls)
        return Formula(template, [self.real(part, depth) for part in shapes], shape)

    def where(self, shape, depth):
        test = self.flag((), depth) if self.one_in(2) else self.loose(shape, depth, self.flag)
        return Formula("where({}, {}, {})", [test, *self.pair(shape, depth)], shape)

    def guarded(self, shape, depth):
        """An index that may be invalid, read only where it is not."""
        size = self.size(shape)
        at, table = self.fresh("j", shape).name, self.fresh("t", (size,)).name
        parts = [self.index(shape, size, depth, 1), self.real((size,), depth), self.loose(shape, depth)]
        read = f"where(({at} ≥ 0) · ({at} < {size}) · ({at} = floor({at})), {table}[{at}], {{}})"
        return Formula(f"(let {at} ≔ {{}} in let {table} ≔ {{}} in {read})", parts, shape)

    def indexed(self, shape, depth):
        start = self.below(len(shape) + 1)
        stop = start + self.below(len(shape) - start + 1)
        paired, sizes = shape[start:stop], []
        for _ in range(1 + self.one_in(3)):
            sizes.append(self.size((*shape, *sizes)))
        base = self.real((*shape[:start], *sizes, *shape[stop:]), depth)
        indices = [self.index(paired if k == 0 or not self.one_in(4) else (), n, depth) for k, n in enumerate(sizes)]
        return Formula(f"{{}}[{':, ' * start}{holes(len(sizes))}]", [base, *indices], shape)

    def put(self, shape, depth, base=None):
        if shape[1:] and self.one_in(6):
            parts = [base or self.real(shape, depth), self.index((), shape[0], 0)]
            slab = self.put(shape[1:], depth - 1, Formula("{}[{}]", parts, shape[1:]))
            return Formula(f"put({holes(3)})", [*parts, slab], shape)
        count, paired = 1 + self.below(len(shape)), self.pick(((), (), (self.size(shape),), ("N", "2")))
        indices = [self.index(paired, size, depth) for size in shape[:count]]
        value = self.number() if self.one_in(5) else self.real(paired + shape[count:], depth)
        return Formula(f"put({holes(count + 2)})", [base or self.real(shape, depth), *indices, value], shape)

    def concat(self, shape, depth):
        size, rest = shape[0], shape[1:]
        if size == "0":
            return Formula("concat({0}, {0})", [self.real(shape, depth)], shape)
        if size in ("2", "3") and not rest:
            return Formula(f"concat({holes(int(size))})", [self.real((), depth) for _ in range(int(size))], shape)
        parts = [self.real(shape, depth), self.real(rest, depth)]
        forms = ["concat({0}[1:], {1})", f"concat({{1}}, {{0}}[:{size} − 1])", "concat({0}, {1})[1:]"]
        forms += [f"concat({{1}}, {{0}})[:{size}]", "concat({0}[k:], {0}[:k])"]
        if not shape[1:]:
            hot = f"(range({size}) = k)"
            forms += [
                f"concat({{1}} · {hot}, {{1}}, sum({{0}}) · {hot})[1:{size} + 1]",
                f"({{0}} · concat({hot}, 1)[1:])",
            ]
        return Formula(self.pick(forms), parts, shape)

    def reshaped(self, shape, depth):
        source, sizes = self.factor(tuple(self.shuffled(shape)), depth), ", ".join(shape)
        cells = " · ".join(f"({size})" for size in shape)
        between = self.pick(("{}", f"reshape({{}}, {cells})", f"reshape({{}}, 1, {cells})"))
        return Formula(f"reshape({between}, {sizes})", [source], shape)

    def sorted(self, shape, depth):
        keys = self.real(shape, depth)
        if self.one_in(2):
            return Formula("argsort({})", [keys], shape)
        return Formula("{}[argsort({})]", [self.real(shape[-1:], depth), keys], shape)

    def literal(self, shape, depth):
        if shape[0] in ("2", "3"):
            items = [self.loose(shape[1:], depth) for _ in range(int(shape[0]) - 1)] + [self.real(shape[1:], depth)]
            return Formula(f"[{holes(len(items))}]", self.shuffled(items), shape)
        table = Formula(f"[{holes(3)}]", [self.number() for _ in range(3)], ("3",))
        return Formula("{}[{}]", [table, self.index(shape, "3", depth)], shape)

    def let(self, shape, depth):
        variable = self.fresh("v", shape if not self.one_in(3) else self.shape())
        value = self.factor(variable.shape, depth)
        with self.having(variable):
            return Formula(f"(let {variable.name} ≔ {{}} in {{}})", [value, self.real(shape, depth + 1)], shape)

    def drawn(self, shape, depth):
        if self.one_in(2):
            weights = self.pick(("min(abs({}), 4) + 1", "exp(tanh({}))", "{} > 0"))
            return Formula(f"draw({weights})", [self.leaf((*shape, self.size(shape)))], shape)
        if shape and self.one_in(3):
            return Formula("floor(4 · uniformLike({}))", [self.leaf(shape)], shape)
        return Formula(f"floor(4 · {self.pick(('uniform', 'normal'))}({', '.join(shape)}))", [], shape)

    # Loops

    def chase(self, shape, depth):
        """A loop whose carry is an index, so that its checks cannot be made beforehand; most often on one side."""
        size, at = self.size(shape), self.fresh("h", shape).name
        parts = [self.index((size,), size, depth, 3), self.index(shape, size, 0), self.leaf((self.size(),))]
        walk = Formula(f"fold(({at}, e) ↦ {{}}[{at}], {{}}, {{}})", parts, shape)
        for _ in range(self.below(3)):
            sides = self.shuffled([walk, self.number()])
            walk = Formula("where({}, {}, {})", [self.flag((), 0), *sides], shape)
        return walk

    def prefixes(self, shape, depth):
        """A loop whose step works on the first so many entries of vectors, as its counter says."""
        size, carry, count = self.size(shape), self.fresh("h", shape), self.fresh("e", ()).name
        inner, element = self.fresh("h", ()).name, self.fresh("e", ()).name
        cut = self.pick((f"[:{count}]", f"[:{count} + 1]", f"[{count}:]"))
        one, other = f"{{0}}{cut}", f"{{1}}{cut}"
        forms = (
            f'einsum("i,i->", {one}, {other})',
            f'most("i->", concat({one} − {other}, 0))',
            f"sum(fold(({inner}, {element}) ↦ {inner} · {element} / 2 + {other}, {one}, {{1}}))",
            f"fold(({inner}, {element}) ↦ {inner} / 2 + {element}, sum({other}), {one})",
            f"sum(scan(({inner}, {element}) ↦ {inner} / 2 + {element}, 1, {one}) · {other})",
        )
        with self.having(carry):
            total = Formula(self.pick(forms), [self.real((size,), depth - 1) for _ in range(2)], ())
        loop = f"fold(({carry.name}, {count}) ↦ {carry.name} / 2 + {{}}, {{}}, range({size}))"
        return Formula(loop, [total, self.real(shape, 0)], shape)

    def converge(self, shape, depth):
        old = self.fresh("h", shape).name
        parts = [self.real(shape, depth), self.real(shape, 0)]
        return Formula(f"converge({old} ↦ {old} / 2 + min(max({{}}, −4), 4), sign({{}}), 0.3)", parts, shape)

    def until(self, shape, depth):
        """Takes up to three steps, or none. What the step reads may be at fault only if one is taken."""
        old, count = self.fresh("h", shape).name, self.fresh("h", ()).name
        parts = [self.real(shape, depth), self.real(shape, 0), self.real((), 0)]
        loop = f"until(({old}, {count}) ↦ ({old} / 2 + {{}}, {count} + 1), ({{}}, 0), ({old}, {count}) ↦ "
        early = self.pick((f"({count} ≥ {{}})", "abs(sign({}))"))
        return Formula(f"(let ({old}, {count}) ≔ {loop}({count} ≥ 3) + {early}) in {old})", parts, shape)

    def solve(self, shape, depth):
        """A triangle whose diagonal holds powers of two, so that every step is exact. It may be singular."""
        if self.large and shape[0] == "S":
            return self.leaf(shape)
        row, column = f"range({shape[0]})[:, new]", f"range({shape[0]})[new, :]"
        diagonal = self.pick(("2", "−4", "2", "(2 · ({} ≠ 0))"))
        parts = [*([self.real((), 0)] if "{" in diagonal else []), self.flag((shape[0], shape[0]), depth - 1)]
        matrix = f"{diagonal} · ({row} = {column}) + ({row} {self.pick('<>')} {column}) · ({{}} ≠ 0)"
        return Formula(f"solve({matrix}, {{}})", [*parts, self.real(shape, depth)], shape)

    def rate(self, shape):
        """An untyped parameter, which takes a scalar or this shape."""
        return Formula(self.parameter(shape, "rate").name, [], None)

    def changed(self, old, shape, depth):
        """A new value for a carry or a weight, most often one that differs from the old in a few cells."""
        base = Formula(old, [], shape)
        match self.below(9) if shape else self.pick((0, 4, 5, 6)):
            case 1 | 7:
                return self.put(shape, depth, base)
            case 2 | 8:
                change = [self.loose(shape, depth - 1), self.scatter(shape, depth)]
                change[0] = self.rate(shape) if self.one_in(3) and set(shape) <= {"S", "A"} else change[0]
                return Formula(self.pick(("({0} + {2})", "({0} − {1} · {2})", "max({0}, {2})")), [base, *change], shape)
            case 3:
                forms = ("where({1}, {2}, {0})", "({0} + {1} · {2})", "({0} + {1} · ({2} − {0}))", "({0} · (1 − {1}))")
                return Formula(self.pick(forms), [base, self.cell(shape, depth), self.loose(shape, depth)], shape)
            case 4:
                sides = [self.changed(old, shape, depth - 1), self.pick((base, base, self.number()))]
                return Formula("where({}, {}, {})", [self.flag((), depth - 1), *self.shuffled(sides)], shape)
            case 5:
                return Formula("({} · {} + {})", [self.loose(shape, 0), base, self.real(shape, depth)], shape)
            case 6 if shape and depth > 0:
                return self.changed_again(old, shape, depth)
        return self.real(shape, depth + 1)

    def changed_again(self, old, shape, depth):
        """A loop that can fail goes on changing a carry or a weight."""
        inner, count = self.fresh("h", shape), self.fresh("h", ()).name
        both = f"({inner.name}, {count})"
        with self.having(inner):
            step = self.changed(inner.name, shape, depth - 1)
        loop = f"until({both} ↦ ({{}}, {count} + 1), ({{}}, 0), {both} ↦ {count} ≥ {self.below(3)})"
        return Formula(f"(let {both} ≔ {loop} in {inner.name})", [step, self.changed(old, shape, 0)], shape)

    def cell(self, shape, depth):
        """A one-hot for one cell, or for a row or column."""
        if self.one_in(4):
            return self.scatter(shape, 0)
        axes = [axis for axis in range(len(shape)) if not self.one_in(6)] or [0]
        hots = [
            self.along(shape, [k == axis for k in range(len(shape))], lambda part: self.hot(part, depth))
            for axis in axes
        ]
        return Formula(f"({' · '.join(['{}'] * len(hots))})", hots, None)

    def loop(self, shape, depth, start=None):
        scans = bool(shape) and start is None and self.one_in(2) and not (self.large and shape[0] == "S")
        kind = self.pick(("scan", "scanBack")) if scans else "fold"
        length, entry = (shape[0], shape[1:]) if scans else (self.size(shape), shape)
        carries = [self.fresh("h", entry), *([self.fresh("h", self.shape(1))] if self.one_in(4) else [])]
        starts = [start or self.real(entry, depth - 1), *(self.real(carry.shape, 0) for carry in carries[1:])]
        elements, sequences = [], []
        for _ in range(1 + self.below(3)):
            if self.one_in(2):
                elements.append(self.fresh("e", (), self.pick(entry) if entry else self.size()))
                sequences.append(self.index((length,), elements[-1].sort, depth - 1))
            else:
                elements.append(self.fresh("e", self.pick(((), entry))))
                sequences.append(self.real((length, *elements[-1].shape), depth - 1))
        with self.having(*elements):
            if len(carries) == 1 and start is None and self.one_in(5):
                starts = [self.number()]
                steps = [Formula(f"({carries[0].name} / 2 + {{}})", [self.real(entry, depth)], None)]
            else:
                with self.having(*carries):
                    steps = [self.changed(carry.name, carry.shape, depth) for carry in carries]
        names = ", ".join(carry.name for carry in carries)
        head, group = (f"({names})", f"({holes(len(carries))})") if carries[1:] else (names, "{}")
        each = ", ".join(element.name for element in elements)
        call = f"{kind}(({head}, {each}) ↦ {group}, {group}, {holes(len(sequences))})"
        if carries[1:]:
            call = f"(let {head} ≔ {call} in {carries[0].name})"
        return Formula(call, [*steps, *starts, *sequences], shape)


class Streams(Formulas):
    """Formulas over `Tensor[N, ...]`, as for returns: time first, then any number of axes."""

    def loose(self, shape, depth, make=None):
        return self.pick((self.number(), self.leaf(()))) if self.one_in(3) else self.real(shape, depth)

    def pair(self, shape, depth):
        return self.shuffled([self.real(shape, depth), self.loose(shape, depth)])

    def flag(self, shape, depth):
        return self.leaf(shape, "flag") if self.one_in(2) else Formula("({} < {})", self.pair(shape, depth), shape)

    def real(self, shape, depth):
        if depth <= 0 or not shape:
            return self.leaf(shape)
        rules = (self.plain, self.binary, self.binary, self.unary, self.where, self.loop, self.loop, self.moved)
        return self.pick(rules)(shape, depth - 1)

    def moved(self, shape, depth):
        whole, row = self.real(STREAMS, depth), self.real(STREAMS[1:], depth)
        if shape == STREAMS:
            forms = ("concat({0}[1:], {1})", "concat({1}, {0})[:N]", "put({0}, N − 1, {1})", "{0}[N − 1 − range(N)]")
            return Formula(self.pick((*forms, "({0} · {2})")), [whole, row, self.rate(shape)], shape)
        return Formula(self.pick(('einsum("t...->...", {})', 'most("t...->...", {})', "{}[0]")), [whole], shape)

    def loop(self, shape, depth):
        carry, *elements = (self.fresh(prefix, STREAMS[1:], sort) for prefix, sort in zip("hee", _STEP_SORTS))
        parts = [self.real(carry.shape, 0), self.real(STREAMS, depth), self.leaf(STREAMS, "flag")]
        with self.having(carry, *elements):
            kept = [self.flag(carry.shape, 0), self.loose(carry.shape, 1), self.real(carry.shape, depth)]
        step = Formula(f"(where({{}}, 0, {{}} · {carry.name}) + {{}})", kept, None)
        kind = self.pick(("scanBack", "scan")) if shape == STREAMS else "fold"
        head = ", ".join(variable.name for variable in (carry, *elements))
        return Formula(f"{kind}(({head}) ↦ {holes(4)})", [step, *parts], shape)

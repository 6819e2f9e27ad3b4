"""Random well-shaped programs, each a `fn` or a model, and the calls to make on them."""

import re
from bisect import bisect
from dataclasses import dataclass, field
from itertools import accumulate
from zlib import crc32

import numpy as np
from formulas import STREAMS, Formula, Formulas, Streams, Variable, holes
from gradients import Differentiating

PRELUDE = "open Prelude.Policies\n"
_UNUSUAL = (np.inf, -np.inf, np.nan)
REALS = np.array((0, 1, -1, 2, 0.5, -0.5, 3, 1.5, -2, 0.25))


@dataclass
class Method:
    """`lines` are an update's statements, or else the one expression of a query. `rank` is its highest."""

    name: str
    params: list
    lines: list
    is_update: bool = False
    untyped: frozenset = frozenset()
    rank: int = 0

    def body(self):
        return " ".join(map(str, self.lines))

    @property
    def draws(self):
        return bool(re.search(r"\b(?:draw|uniform|uniformLike|normal)\(", self.body()))

    def used(self, known, body):
        """The parameters that the body names, and one for each size that nothing else gives."""
        words = set(re.findall(r"\w+", body, re.ASCII))
        params = [param for param in self.params if param.name in words]
        words |= {size[0] for param in params for size in param.shape}
        given = {size for param in params if param.name not in self.untyped for size in param.shape}
        params += [Variable(f"of{size.lower()}", (size,)) for size in "SAN" if size in words - given - set(known)]
        return params + [Variable("k", (), "count")] * ("k" in words)

    def text(self, known, keyword, name):
        used = self.used(known, self.body())
        params = [p.name if p.name in self.untyped else f"{p.name}: {type_of(p.shape)}" for p in used]
        head = f"{keyword} {name}({', '.join(params)})".removesuffix("()")
        if self.is_update:
            return f"{head} {{\n" + "".join(f"    {line}\n" for line in self.lines) + "  }"
        return f"{head} {'↦' if keyword == 'fn' else '≔'} {self.lines[0]}"


@dataclass
class Program:
    """`calls` are (method, seed) pairs.

    If it is `jittered`, a call with an odd seed has arguments that are not empty and do not tie.
    """

    methods: list
    calls: list
    style: int
    weights: list = field(default_factory=list)
    sizes: dict = field(default_factory=dict)
    jittered: bool = False

    def text(self, number=0):
        if not self.sizes:
            return self.methods[0].text((), "fn", f"f{number}") + "\n"
        members = [f"weight {w.name} : {self.type_of(w)} from {first}" for w, first in self.weights]
        members += [method.text(self.sizes, "def", method.name) for method in self.methods]
        return f"model M{number}(S, A, γ ≔ 0.5) : Learner {{\n" + "".join(f"  {member}\n" for member in members) + "}\n"

    def type_of(self, weight):
        table = self.weights[0][0]
        is_alike = weight is not table and weight.shape == table.shape and self.style % 2
        return f"Like[{table.name}]" if is_alike else type_of(weight.shape)

    def report(self, fault):
        return f"{fault.kind}\n{self.text()}{fault.detail}"

    def arguments(self, method, seed):
        """Each argument has its own stream, so it stays the same while the program shrinks."""
        source = np.random.default_rng(seed)
        sizes = {size: _position(source, (0.05, 0.2, 0.3, 0.3, 0.15)) for size in "SAN"}
        untied = self.jittered and seed % 2
        sizes = {size: count or 2 for size, count in sizes.items()} if untied else sizes
        loops = len(re.findall(r"\b(?:fold|scan|converge|until)", body := method.body()))
        if method.rank <= 3 and loops <= 1 and source.integers(4) == 0:
            # Past the sizes at which the back ends change their ways.
            widest = 12 if self.sizes else (150, 150, 48, 24)[method.rank]
            widest = min(widest, 12 if method.rank < 3 else 6) if has_gradient(body) else widest
            sizes = {size: int(source.integers(widest // 3, widest)) if source.integers(4) else 3 for size in sizes}
        sizes["N"] = 1 if self.sizes and source.integers(3) == 0 else sizes["N"]
        sizes |= self.sizes | {"0": 0, "2": 2, "3": 3}
        sizes |= {"k": int(source.integers(sizes["A"] + 1)), "A + 1": sizes["A"] + 1, "A − 1": sizes["A"] - 1}
        sizes["..."] = ((), (1,), (3,), (2, 3), (0,))[_position(source, (0.3, 0.1, 0.3, 0.25, 0.05))]
        one_by_one = sizes["N"] == 1 and source.integers(2)
        params, arguments = method.used(self.sizes, body), {}
        for param in params:
            style = crc32(f"{self.style}{param.name}".encode())
            source = np.random.default_rng([seed, style])
            arguments[param.name] = sizes["k"] if param.sort == "count" else _argument(source, param, sizes, style)
            if untied and param.sort == "real" and np.result_type(arguments[param.name]) == np.float64:
                arguments[param.name] += source.uniform(-0.2, 0.2, np.shape(arguments[param.name]) or None)
        typed = [param for param in params if param.name not in method.untyped]
        for param in params:
            chance = 2 if param.sort == "rate" else 1 if one_by_one and param.shape == ("N",) else 9
            if crc32(f"{seed}{param.name}".encode()) % chance:
                continue
            others = {size for p in typed if p is not param and np.ndim(arguments[p.name]) for size in p.shape}
            known = all(size in others or size in (*self.sizes, "2", "3") or sizes[size] == 1 for size in param.shape)
            if known and (param in typed or param.sort == "rate") and np.size(arguments[param.name]):
                arguments[param.name] = np.ravel(arguments[param.name])[0].item()
        return arguments


def has_gradient(text):
    return "∂" in text or "grad(" in text


def type_of(shape):
    return f"Tensor[{', '.join(shape)}]" if shape else "Real"


def _position(source, chances):
    """As `source.choice` with `p`, which takes far longer to check its arguments than to draw."""
    return bisect(list(accumulate(chances))[:-1], source.random())


def _argument(source, param, sizes, style):
    """`style` picks the dtype. It is the same for all of a program's calls, since Numba compiles once for each."""
    shape = [n for size in param.shape for n in (sizes[size] if size == "..." else [sizes[size]])]
    if param.sort == "flag":
        values = (source.random(shape) < 0.5).astype(("bool", "float64", "int64")[style % 3])
    elif param.sort in ("real", "rate"):
        values = np.array(REALS[source.integers(len(REALS), size=shape)])
        if style % 6 == 0:
            values = values.astype(("int64", "int64", "int8", "bool", "float32")[style % 5])
        elif source.integers(10) == 0:
            values = np.where(source.random(shape) < 0.3, source.choice(_UNUSUAL, shape, p=(0.45, 0.45, 0.1)), values)
    else:
        size = max(1, sizes[param.sort])
        # A few neighbouring indices, so that samples meet in a large table too.
        values = (source.integers(min(size, 4), size=shape) - source.integers(2)) % size
        wrong = np.array((-1, size, 2**62) if style % 3 else (-1, size, 0.5, np.inf, 1e18))
        values = np.where(
            source.random(shape) < 0.4 * (source.integers(40) == 0), wrong[source.integers(len(wrong))], values
        )
    values = np.asarray(values)
    return values.item() if not shape else np.asfortranarray(values) if source.integers(8) == 0 else values


def _method(writer, name, lines, is_update=False):
    # An untyped scalar index would be taken for a batch of one.
    open_to_it = [param for param in writer.params if param.shape or param.sort in ("real", "flag")]
    untyped = [param.name for param in open_to_it if writer.one_in(2)][:2] if writer.one_in(6) else []
    untyped += [param.name for param in writer.params if param.sort == "rate"]
    return Method(name, writer.params, lines, is_update, frozenset(untyped), writer.rank)


def _shared(writer):
    """One named tensor is a result, and the start of others."""
    variable = writer.fresh("v", shape := (writer.size(), *writer.shape(1)))
    value, start = writer.real(shape, writer.below(2)), Formula(variable.name, [], shape)
    with writer.having(variable):
        others = [writer.changed(variable.name, shape, 1), writer.loop(shape, writer.below(2), start)]
    results = writer.shuffled([start, *others])[: 2 + writer.below(2)]
    return Formula(f"let {variable.name} ≔ {{}} in ({holes(len(results))})", [value, *results], None)


def _query(writer, name):
    if not writer.large and writer.one_in(24):
        return _method(writer, name, [_shared(writer)])
    results = [writer.real(writer.shape(), 2 + writer.below(3)) for _ in range(1 + writer.one_in(8))]
    return _method(writer, name, [Formula(f"({holes(len(results))})", results, None) if results[1:] else results[0]])


def _traced(writer, old, shape):
    decay = writer.pick((Formula("0.5", [], ()), writer.leaf(())))
    forms = ("({0} · {1} + {2})", "max({0} · {1}, {2})", "where({2}, 1, {0} · {1})", "({0} · {1} + {2} · {3})")
    parts = [decay, Formula(old, [], shape), writer.cell(shape, 0), writer.real((), 1)]
    trace = Formula(writer.pick(forms), parts, shape)
    if writer.one_in(2):
        return trace
    return Formula("where({}, {}, {})", [writer.flag((), 0), *writer.shuffled([Formula("0", [], ()), trace])], shape)


def _folded_together(writer, weights):
    """One fold whose carries are two weights, each step of which may read both, and their old values."""
    carries, element = [writer.fresh("h", weight.shape) for weight in weights], writer.fresh("e", (), writer.size())
    sequence = writer.index((writer.size(),), element.sort, 0)
    with writer.having(element, *carries):
        steps = [writer.changed(carry.name, carry.shape, writer.below(2)) for carry in carries]
    head, starts = (", ".join(variable.name for variable in group) for group in (carries, weights))
    fold = Formula(
        f"let ({head}) ≔ fold((({head}), {element.name}) ↦ ({{}}, {{}}), ({starts}), {{}})", [*steps, sequence], None
    )
    return [fold, *(Formula(f"{weight.name} ≔ {carry.name}", [], None) for weight, carry in zip(weights, carries))]


def _update(writer, name, weights):
    lines = []

    def bind(variable, value):
        lines.append(Formula(f"let {variable.name} ≔ {{}}", [value], None))
        writer.scope.insert(0, variable)

    if weights[1:] and writer.one_in(10):
        return _method(writer, name, _folded_together(writer, writer.shuffled(weights)[:2]), is_update=True)
    for weight in [weight for weight in writer.shuffled(weights) if not writer.one_in(5)] or weights[:1]:
        if writer.one_in(3):
            variable = writer.fresh("v", writer.pick((weight.shape, (), writer.shape(2))))
            bind(variable, writer.real(variable.shape, writer.below(3)))
        alike = [other.name for other in writer.scope if other.shape == weight.shape and other is not weight]
        if weight.name == "z" and not writer.one_in(4):
            value = _traced(writer, weight.name, weight.shape)
        elif alike and writer.one_in(3):
            step = writer.pick(
                ("({0} + {1} · {2})", "({0} + where({2} = 0, 0, {1} · {2}))", "({2} − {1} · {0})", "{2}")
            )
            parts = [Formula(weight.name, [], weight.shape), writer.loose(weight.shape, writer.below(3))]
            value = Formula(step, [*parts, Formula(writer.pick(alike), [], weight.shape)], weight.shape)
        elif writer.one_in(4):
            value = writer.loop(weight.shape, 1, Formula(weight.name, [], weight.shape))
        else:
            value = writer.changed(weight.name, weight.shape, writer.below(3))
        if writer.one_in(2):
            bind(writer.fresh("old", weight.shape), Formula(weight.name, [], weight.shape))
        lines.append(Formula(f"{weight.name} ≔ {{}}", [value], None))
        writer.scope = [v._replace(name=f"{v.name}′") if v is weight else v for v in writer.scope]
    return _method(writer, name, lines, is_update=True)


def _model(below, draws):
    chooser = Formulas(below)
    large = chooser.one_in(3)
    sizes = {"S": chooser.pick((160, 330) if large else (2, 3, 1, 4)), "A": 4 if large else chooser.pick((2, 3, 1))}
    table = chooser.pick((("S", "A"), ("S", "A"), ("S",), ("A", "S"), ("S", "A", "2")))
    other = chooser.pick(((), ("S",), ("A",), table, ("A", "A")))
    weights = [Variable("q", table), Variable("z", table), Variable("w", other)][: 1 + below(3)]
    draws = draws and chooser.one_in(4)
    writers = [Differentiating(below, [*weights, Variable("γ", ())], large=large, draws=draws) for _ in range(3)]
    methods = [_update(writers[0], "first", weights)]
    methods += [_update(writers[1], "second", weights)] if chooser.one_in(3) else []
    methods += [_query(writers[2], "ask")] if chooser.one_in(3) else []
    steps = [*methods, *methods, methods[0], "q", "z"] if weights[1:] else methods
    calls = [(chooser.pick(["q", methods[0]]), below(2**16))]
    calls += [(chooser.pick(steps), below(2**16)) for _ in range(5)]
    # Long enough for a trace to prune its live cells.
    calls += [(methods[0], below(2**16)) for _ in range(36 * (large and chooser.one_in(8)))]
    firsts = [(weight, "0" if weight.name == "z" else chooser.pick(("0", "1", "0.5"))) for weight in weights]
    return Program(methods, calls, below(2**16), firsts, sizes)


def program(below, draws=False):
    """A call whose method is a string assigns random values to the weight of that name."""
    if below(3) == 2:
        return _model(below, draws)
    if below(8) == 7:
        writer = Streams(below)
        method = _method(writer, "f", [writer.real(STREAMS[below(2) :], 2 + below(2))])
    else:
        method = _query(Differentiating(below), "f")
    return Program([method], [(method, below(2**16)) for _ in range(3)], below(2**16))


def _descending(below):
    """A model whose update takes a step along a gradient, or adds it to a trace."""
    writer = Differentiating(below, rarity=16)
    sizes = {"S": writer.pick((2, 3, 1, 4)), "A": writer.pick((2, 3, 1))}
    shape = writer.pick((("S", "A"), ("S", "A"), ("S",), ("A", "S"), ()))
    writer.scope = [q := Variable("q", shape), z := Variable("z", shape), Variable("γ", ())]
    parts = [writer.real((), 0), writer.by_name(q, writer.scope, 1 + below(2))]
    forms = (
        "q ≔ q + {0} · {1} z ≔ z / 2",
        "let r ≔ {0} z ≔ γ · z + {1} q ≔ q + r · z′",
        "let r ≔ {0} z ≔ {1} q ≔ where(r, q − z′, q)",
    )
    method = _method(writer, "first", [Formula(writer.pick(forms), parts, None)], is_update=True)
    calls = [("q", 2 * below(2**15) + 1), *((method, 2 * below(2**15) + odd) for odd in (0, 1))]
    return Program([method], calls, below(2**16), [(q, "1"), (z, "0")], sizes, jittered=True)


def gradient_program(below):
    """A gradient, at arguments with ties and at arguments without."""
    if below(5) == 4:
        return _descending(below)
    writer = Differentiating(below, rarity=16)
    depth = writer.pick((1, 1, 2, 2, 2, 3))
    slope = writer.by_flat(depth) if writer.one_in(4) else writer.gradient(writer.shape(2), depth)
    method = _method(writer, "f", [slope])
    return Program([method], [(method, 2 * below(2**15) + odd) for odd in (0, 1)], below(2**16), jittered=True)

"""How generated code states its parameters' shapes, and reads sizes off its arguments."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from hbc.check import Model, Parameter
from hbc.check.names import python_name
from hbc.check.sizes import ONE, Shape, Size
from hbc.targets.python import INDENT, WIDTH, Globals, as_tuple, bracketed, indented, quoted

_ONE_AT_A_TIME = "this method takes transitions one at a time, since each step builds on the one before"


def attribute(role: str, name: str) -> str:
    return f"self._{role}_{python_name(name)}"


def builtin(name: str, params: Collection[str], shared: Globals) -> str:
    """How a method names a built-in function, which one of its parameters may hide."""
    return shared.use(f"builtins.{name}") if name in map(python_name, params) else name


def are_numbers(values: Sequence[str], type_: str, shared: Globals) -> list[str]:
    """The tests, a few to a line."""
    tests = [f"{type_}({value}) in {shared.use('_NUMBERS')}" for value in values]
    return [" and ".join(tests[start : start + 4]) for start in range(0, len(tests), 4)]


def literal(value: object) -> str:
    if isinstance(value, tuple):
        return as_tuple([literal(item) for item in value])
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(key)}: {literal(item)}' for key, item in value.items())}}}"
    return quoted(value) if isinstance(value, str) else repr(value)


def listing(name: str, items: Sequence[str]) -> str:
    """A top-level tuple."""
    line = f"{name} = {as_tuple(items)}"
    return line if len(line) <= WIDTH else "\n".join([f"{name} = (", *indented([f"{item}," for item in items]), ")"])


def _axis(size: Size) -> object:
    """A size as the generated file's `_Signature` states it."""
    if size.bare:
        return f"...{size.bare.name}" if size.is_bundle else size.bare.name
    if not size.unknowns:
        return size.constant
    return {unknown.name: factor for unknown, factor in size.unknowns} | {"": size.constant}


def declared(table: str, params: Sequence[Parameter], shared: Globals, singles: bool = False, **options: object) -> str:
    """The top-level `_Signature` of these parameters. With `singles`, a vector of one may stand for any setting."""

    def grouped(keys: Mapping[str, object]) -> dict[str, object]:
        return {names_of(params, [name for name in keys if keys[name] == key]): key for key in keys.values()}

    axes = {param.name: tuple(map(_axis, param.shape)) for param in params if param.shape}
    lone = [p.name for p in params if p.shape == (ONE,) or singles and (p.optional or not p.shape)]
    reasons = {p.name: p.pinned or _ONE_AT_A_TIME for p in params if p.pinned or p.shape[:1] == (ONE,)}
    sizes = [size for param in params for size in param.shape]
    is_open = lone or reasons or any(size.is_bundle or size.unknowns and not size.bare for size in sizes)
    options |= {"singles": names_of(params, lone), "reasons": grouped(reasons)}
    items = [quoted(" ".join(python_name(param.name) for param in params)), literal(grouped(axes))]
    keywords = [f"{name}={literal(value)}" for name, value in options.items() if value]
    rows = [", ".join(row) for row in (items, keywords) if row]
    items = rows if all(len(f"{INDENT}{row},") <= WIDTH for row in rows) else items + keywords
    kind = "_JoiningSignature" if options.get("parts") else "_OpenSignature" if is_open else "_Signature"
    return "\n".join(bracketed(f"{table} = {shared.use(kind)}(", items, ")"))


def names_of(params: Sequence[Parameter], chosen: Collection[str]) -> str:
    return " ".join(python_name(param.name) for param in params if param.name in chosen)


class Types:
    """Annotations inside a class, where a member named like a type hides that type."""

    def __init__(self, members: Collection[str], shared: Globals) -> None:
        self.members, self.shared = members, shared

    def builtin(self, name: str) -> str:
        return self.shared.use(f"builtins.{name}") if name in self.members else name

    def number(self, whole: bool) -> str:
        return self.builtin("int" if whole else "float")

    def array(self) -> str:
        use = self.shared.use
        return quoted(use("_Reals")) if "np" in self.members else f"{use('NDArray')}[{use('np.float64')}]"


class Sizes:
    """Expressions for a call's unknown sizes, read off its arguments' shapes."""

    def __init__(self, model: Model | None, shared: Globals) -> None:
        self.shared = shared
        self.known: dict[str, str] = {}
        # For each size that is simply an axis of an argument, that argument.
        self.sources: dict[str, str] = {}
        # The local name of each shape in which an argument's bundle of axes is one axis.
        self.flat_shapes: dict[str, str] = {}
        self.bundles = {s.bare.name for c in (model.params if model else ()) for s in c.shape if s.bare and s.is_bundle}
        for constant in model.params if model else ():
            self.known |= {
                u.name: f"self._sizes[{quoted(u.name)}]" for size in constant.shape for u, _ in size.unknowns
            }
        self.known |= {c.name: attribute("given", c.name) for c in (model.params if model else ()) if c.whole}

    def sum_of(self, size: Size) -> str:
        terms = [(f"{k} * " if k != 1 else "") + self.known.get(unknown.name, "1") for unknown, k in size.unknowns]
        return " + ".join([*terms, str(size.constant)] if size.constant or not terms else terms)

    def unfolded(self, size: Size) -> str:
        return f"*{self.known.get(size.bare.name, '()')}" if size.bare and size.is_bundle else self.sum_of(size)

    def spelled(self, shape: Shape) -> str:
        """The shape that callers see, with bundles unfolded."""
        return as_tuple([self.unfolded(size) for size in shape])

    def length(self, name: str) -> str:
        """A known size. That of a bundle of axes is their product."""
        return self.shared.call("_product", self.known[name]) if name in self.bundles else self.known[name]

    def count(self, size: Size) -> str:
        return self.length(size.bare.name) if size.bare and size.bare.name in self.known else self.sum_of(size)

    def flattened(self, shape: Shape) -> str:
        name = f"_shape_{len(self.flat_shapes) + 1}" if self.flat_shapes else "_shape"
        return self.flat_shapes.setdefault(as_tuple([self.count(size) for size in shape]), name)

    def are_read_off(self, name: str, shape: Shape) -> bool:
        """Whether an argument of the right rank cannot but have this shape."""
        own = all(size.bare and self.sources.get(size.bare.name) == name for size in shape)
        return own and len(set(shape)) == len(shape)

    def learn(self, name: str, shape: Shape) -> list[str]:
        """Takes sizes from an argument. Gives the tests that must pass before they are read."""
        bundled = next((k for k, size in enumerate(shape) if size.is_bundle), None)
        before = len(self.known)
        for position, size in enumerate(shape):
            missing = [(unknown, factor) for unknown, factor in size.unknowns if unknown.name not in self.known]
            if len(missing) == 1 and missing[0][1] == 1:
                unknown = missing[0][0].name
                at = position if bundled is None or position < bundled else position - len(shape)
                text = f"{name}.shape[{at}]"
                if position == bundled:
                    self.bundles.add(unknown)
                    text = f"{name}.shape[{position or ''}:{at + 1 or ''}]" if len(shape) > 1 else f"{name}.shape"
                if size.bare:
                    self.sources[unknown] = name
                else:
                    rest = size._replace(unknowns=tuple(term for term in size.unknowns if term not in missing))
                    text = f"({text} - ({self.sum_of(rest)}))"
                self.known[unknown] = text
        rank = f"{name}.ndim == {len(shape)}" if bundled is None else f"{name}.ndim >= {len(shape) - 1}"
        return [rank] if len(self.known) > before else []

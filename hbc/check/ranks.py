"""Finds the shapes of parameters that have no type, by trying them.

Scalars fit almost anywhere, so the search starts from them. It first gives each parameter the rank that some operation
demands of it, then lets each of the others be as general a tensor as the body allows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from hbc.check.alignment import Demand
from hbc.check.reading import inputs_of
from hbc.check.shapes import Shapes
from hbc.check.sizes import ONE, Shape, Unknown, size_of
from hbc.check.terms import Term, unwrapped

Assignment = dict[str, Shape]
# One letter an axis: d for a size of its own, * for any number of axes.
_GENERAL = ("*", "d*", "*d", "dd*", "d", "dd", "ddd", "dddd")
_HIGHEST_RANK = 4
_ELEMENTWISE = ("constant", "map", "where", "require", "argument", "variable", "fill")


class Inferred(NamedTuple):
    """`optional` parameters were left open by the body; `pinned` ones take one transition, for the reason given."""

    shapes: Assignment
    optional: set[str]
    pinned: dict[str, str]


def shape_from(name: str, letters: str) -> Shape:
    def unknown(axis: int, letter: str) -> Unknown:
        if letter == "*":
            return Unknown(f"rest({name})", "bundle")
        return Unknown(f"{('rows', 'cols')[axis]}({name})" if axis < 2 else f"axis{axis + 1}({name})", "free")

    return tuple(size_of(unknown(axis, letter)) for axis, letter in enumerate(letters))


def _tied(name: str, shapes: Assignment, outcome: Shapes) -> bool:
    """Whether a vector's length is decided by something other than the vector."""
    if len(shapes.get(name, ())) != 1:
        return False
    length = outcome.equations.resolve(shapes[name][0])
    others = [outcome.equations.resolved(shape) for other, shape in shapes.items() if other != name]
    return length != shapes[name][0] or any(length in shape for shape in others)


class Search:
    """`op` says whose parameters are sought: a method's ("param") or a model's ("constant")."""

    def __init__(self, op: str, names: Sequence[str], run: Callable[[Assignment], Shapes], results: list[Term]) -> None:
        self.op, self.names, self.results = op, names, results
        self.demanded: dict[str, Demand] = {}
        self._run = cache(lambda items: run(dict(items)))

    def run(self, shapes: Assignment) -> Shapes:
        """The search comes back to the same shapes many times."""
        return self._run(tuple(shapes.items()))

    def infer(self, declared: Assignment) -> Inferred:
        shapes, outcome = self.least(dict(declared))
        if outcome.failed:
            return Inferred(shapes, set(), {})
        pinned = self.pin(shapes, outcome, {})
        shapes = self.balanced(self.generalised(shapes, self.run(shapes) if pinned else outcome))
        pinned = self.pin(shapes, self.run(shapes), pinned)
        open_ranked = [name for name in self.names if shapes.get(name) and name not in (*self.demanded, *pinned)]
        found = Inferred(shapes, self.may_be_scalars(shapes, open_ranked), pinned)
        if unsure := set(self.two_readings(found)):
            # One that is handed over where a tensor belongs, as in `dot(w, x)`, is spread like any such tensor.
            demands = self.run(shapes | dict.fromkeys(unsure, ())).demands
            return found._replace(optional=found.optional - (unsure & {self.name_of(term) for term, _ in demands}))
        return found

    def may_be_scalars(self, shapes: Assignment, names: Sequence[str]) -> set[str]:
        """The rest stand for a batch of one when they are given as scalars."""
        found: set[str] = set()
        for name in names:
            trials = (dict.fromkeys(scalars, ()) for scalars in ({name}, found | {name}))
            if not any(self.run(shapes | trial).failed for trial in trials):
                found.add(name)
        return found

    def two_readings(self, found: Inferred) -> list[str]:
        """The parameters by which a gradient is one number if they are scalars, and many if those are spread."""
        outcome = self.run(found.shapes)
        variables = [term.args[1] for term in outcome.terms if term.op == "gradient"]
        if outcome.failed or not variables:
            return []
        narrow, names = self.run(found.shapes | dict.fromkeys(found.optional, ())), set()
        for variable in (term for term in variables if len(narrow[term]) < len(outcome[term])):
            own = inputs_of([variable], (self.op,)) & found.optional
            others = {
                size for name in found.shapes.keys() - own for size in outcome.equations.resolved(found.shapes[name])
            }
            if any(size in others or not size.bare or size.bare.kind == "stated" for size in outcome[variable]):
                names |= own
        return [name for name in self.names if name in names]

    def unsure_parts(self, found: Inferred) -> tuple[frozenset[str], ...]:
        """For each part of a `concat`, the parameters that make it one entry as scalars, and many when spread."""
        outcome, groups = self.run(found.shapes), []
        joins = [term for term in outcome.terms if term.op == "concat" and found.optional]
        for part in (arg for term in joins for arg in term.args if len(outcome[arg]) == len(outcome[term])):
            length, resolved = outcome[part][0], outcome.equations.resolved
            reached = inputs_of([part], (self.op,)) & found.optional
            own = frozenset(name for name in reached if resolved(found.shapes[name])[:1] == (length,))
            others = [*(shape for name, shape in found.shapes.items() if name not in own), *outcome.constants.values()]
            given = {unknown for shape in others for size in resolved(shape) for unknown, _ in size.unknowns}
            is_a_batch_of_one = length == ONE or length.bare and length.bare.kind == "free" and length.bare not in given
            narrow = self.run(found.shapes | dict.fromkeys(found.optional, ()))
            if own and not is_a_batch_of_one and not narrow.shapes.get(part):
                groups.append(own)
        return tuple(dict.fromkeys(groups))

    def name_of(self, term: Term) -> str | None:
        term = unwrapped(term)
        return term.attr if term.op == self.op and term.attr in self.names else None

    def least(self, shapes: Assignment) -> tuple[Assignment, Shapes]:
        """The smallest ranks that meet every demand."""
        while True:
            outcome = self.run(shapes)
            raised = False
            for term, demand in outcome.demands:
                name = self.name_of(term)
                if name and demand.rank > len(shapes.get(name, ())):
                    self.demanded[name], shapes[name], raised = demand, shape_from(name, "d" * demand.rank), True
            if raised:
                continue
            repaired = outcome.failed and next(self.repairs(shapes, outcome.failed, outcome), None)
            if not repaired:
                return shapes, outcome
            shapes = repaired

    def repairs(self, shapes: Assignment, failed: Term, outcome: Shapes) -> Iterator[Assignment]:
        """Changes to one or all of the parameters after which the pass gets further."""
        tensors = [name for name in self.names if shapes.get(name)]
        further = Shapes(outcome.terms, outcome.params, outcome.constants).run(keep_going=True).equations
        changes: list[Assignment] = [
            {name: (ONE,) for name in tensors if len(shapes[name]) == 1 and further.resolved(shapes[name]) == (ONE,)}
        ]
        for extra in range(1, _HIGHEST_RANK):
            raised = {name: shape_from(name, "d" * (len(shapes.get(name, ())) + extra)) for name in self.names}
            changes += [{name: raised[name]} for name in sorted(self.names, key=lambda name: name not in tensors)]
            changes.append({name: raised[name] for name in tensors if self.demanded[name].open_ended})
        for change in filter(None, changes):
            after = self.run(shapes | change)
            if (
                failed.op == "put"
                and failed in after.shapes
                and set(after.equations.resolved(after.operands[failed][1])) & set(after[failed])
            ):
                continue  # A row where one value belongs is a slip, not a batch that happens to be as long.
            if after.failed is None or after.terms.index(after.failed) > after.terms.index(failed):
                self.demanded |= {name: Demand(len(shape), True) for name, shape in change.items()}
                yield shapes | change

    def pin(self, shapes: Assignment, outcome: Shapes, pinned: dict[str, str]) -> dict[str, str]:
        """Where one parameter must be a single transition, so must the vectors that nothing else gives a length."""
        reason = next(iter([*pinned.values(), *outcome.pins.values()]), None)
        if reason is None or outcome.failed:
            return pinned
        kept = {size for result in self.results for size in outcome[result]}
        for name in self.names:
            unknown = shapes[name][0].bare if shapes.get(name) else None
            if unknown is None or unknown.kind == "bundle":
                continue
            size = outcome.equations.resolve(shapes[name][0])
            free = size.bare is not None and size.bare.kind == "free" and size not in kept
            stated = size.bare is not None and size.bare.kind == "stated"
            by_luck = stated and unknown in outcome.met_elementwise and name in self.demanded
            vector = len(shapes[name]) == 1 and (free or by_luck)
            trial = shapes | {name: (ONE, *shapes[name][1:])}
            if (size == ONE or unknown in outcome.pins or vector) and not self.run(trial).failed:
                shapes[name], pinned[name] = trial[name], reason
        return pinned

    def generalised(self, shapes: Assignment, outcome: Shapes) -> Assignment:
        """Widens the scalars, and lets tensors take further axes where that costs the scalars nothing."""
        reals = {self.name_of(term) for term in outcome.reals}
        if self.op == "constant":
            reals |= outcome.whole
        flowing = [term for term, _ in outcome.demands]
        indices = [arg for term in outcome.terms if term.op in ("index", "put") for arg in term.args[1:]]
        ordered = [*self.reaching(flowing), *self.reaching(indices), *self.names]
        scalars = [name for name in dict.fromkeys(ordered) if not shapes.get(name) and name not in reals]
        best = self.widened(shapes, scalars)
        if self.op == "constant":
            return best
        groups: dict[object, list[str]] = {}
        for name, demand in self.demanded.items():
            if demand.open_ended:
                groups.setdefault(outcome.equations.resolve(shapes[name][0]), []).append(name)
        everyone = [name for group in groups.values() for name in group]
        for group in dict.fromkeys(map(tuple, [everyone, *groups.values(), *([name] for name in everyone)])):
            if group and not any(size.is_bundle or size == ONE for name in group for size in shapes[name]):
                for form in ("{}*", "*{}"):
                    trial = shapes | {name: shape_from(name, form.format("d" * len(shapes[name]))) for name in group}
                    if not self.run(trial).failed and set(wider := self.widened(trial, scalars)) >= set(best):
                        shapes, best = trial, wider
                        break
        return best

    def reaching(self, terms: Iterable[Term]) -> list[str]:
        """The parameters that flow into these terms through element-wise operations alone."""
        seen = dict.fromkeys(terms)
        pending = list(seen)
        for term in pending:
            fresh = [arg for arg in term.args if term.op in ("map", "where", "require", "variable") and arg not in seen]
            seen.update(dict.fromkeys(fresh))
            pending += fresh
        found = set(map(self.name_of, seen))
        return [name for name in self.names if name in found]

    def widened(self, shapes: Assignment, scalars: Sequence[str]) -> Assignment:
        before = self.run(shapes)
        # Where `concat` joins nothing but such parameters, none of them is meant as a single entry.
        joined = [list(map(self.name_of, term.args)) for term in before.terms if term.op == "concat"]
        parts = {name for names in joined if set(names) <= set(scalars) for name in names}
        # Any other may be one, and a scalar would stop being one entry if it were spread over another's length.
        single = [
            arg for term in before.terms if term.op == "concat" for arg in term.args if not before.shapes.get(arg)
        ]
        entries = set(self.reaching(single)) & set(scalars) - parts
        scalars = sorted(scalars, key=lambda name: name in entries)
        # A second round, for those that could not be tensors until a later one was.
        for name in (*scalars, *scalars[:-1]):
            if shapes.get(name):
                continue
            for letters in ("d*", *_GENERAL) if name in parts else _GENERAL:
                if self.op == "constant" and "*" in letters:
                    continue
                trial = shapes | {name: shape_from(name, letters)}
                after = self.run(trial)
                if after.failed or any(_tied(entry, trial, after) for entry in entries):
                    continue
                if self.harmless(shapes, before, after, trial[name]):
                    shapes, before = trial, after
                    break
        return shapes

    def harmless(self, shapes: Assignment, before: Shapes, after: Shapes, added: Shape) -> bool:
        """Whether widening a parameter ties no other sizes together, and so refuses no call that worked."""
        sizes = [size for shape in shapes.values() for size in shape]

        def freedom(outcome: Shapes) -> tuple[int, int]:
            resolved = {outcome.equations.resolve(size) for size in sizes}
            free = sum(size.bare is not None and size.bare.kind in ("free", "bundle") for size in resolved)
            return free, -sum(len(set(pairs)) for pairs in outcome.to_check.values())

        if self.op == "constant":
            # A model's optional parameter has the shape of something in the model.
            if any(len(after[result]) != len(before[result]) for result in self.results):
                return False
            # A scalar given for it is spread over that shape, which only element-wise operations do not notice.
            if any(after[term] != before[term] for term in before.shapes if term.op not in _ELEMENTWISE):
                return False
            known = {after.equations.resolve(size) for size in sizes}
            resolved = after.equations.resolved(added)
            if any(size.bare and size.bare.kind == "free" and size not in known for size in resolved):
                return False
        fixed = any(after.equations.resolve(size).bare is None for size in added)
        computed = len(after.to_check) > len(before.to_check) and not fixed
        return freedom(after) >= freedom(before) or (computed and freedom(after)[0] == freedom(before)[0])

    def balanced(self, shapes: Assignment) -> Assignment:
        """Reads an untyped `x[i]` of rank 2 as rows of a table, rather than as a vector at a table of indices."""
        for term in self.run(shapes).terms:
            if term.op == "index" and term.attr == "i":
                table, index = map(self.name_of, term.args)
                if table and index and (len(shapes.get(table, ())), len(shapes.get(index, ()))) == (1, 2):
                    trial = shapes | {table: shape_from(table, "dd"), index: shape_from(index, "d")}
                    shapes = shapes if self.run(trial).failed else trial
        return shapes

"""The body of a Python method: it recognises the case of its arguments, and makes the calls for that case."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from hbc.check.names import python_name
from hbc.check.sizes import ONE
from hbc.classes.calls import ROOM, Caller
from hbc.classes.kernels import Kernel, spelled_for_numpy, wanted_reals
from hbc.classes.merging import merged
from hbc.classes.signatures import Sizes, Types, are_numbers, declared, names_of
from hbc.optimise import Input, Routine, Variant, variants_of
from hbc.optimise.blas import dense_products
from hbc.optimise.variants import case_names, without_needless_strides
from hbc.targets.python import INDENT, bracketed, indented


class Call(NamedTuple):
    """`definitions` go at the top level of the file, and `tables` at its end."""

    body: list[str]
    definitions: list[str]
    tables: list[str]
    returns: str
    inputs: set[Input]


class _Case(NamedTuple):
    """The `lines` call a variant's `kernels`. On a native back end, the arguments must first pass the `tests`."""

    routine: Routine
    sizes: Sizes
    tests: list[str]
    lines: list[str]
    kernels: list[Kernel]

    @property
    def variant(self) -> Variant:
        return self.routine.variant


class Dispatch(Caller, ABC):
    @abstractmethod
    def body(self, routines: Sequence[Routine], itself: str) -> list[str]: ...

    def tests(self, routine: Routine, sizes: Sizes, ranks: Mapping[str, list[str]]) -> list[str]:
        return []

    def call(self, itself: str, types: Types) -> Call:
        """`itself` is how the method would call itself."""
        # Numba compiles a kernel for each mix of numbers and arrays, so it needs no variants for flags.
        variants = sorted(variants_of(self.method, with_flags=self.backend != "numba"), key=lambda v: -len(v.scalars))
        routines = list(map(self.specialised, without_needless_strides(variants) if self.in_numpy else variants))
        self.whole_results = [
            all(r.results[k].kind == "int" for r in routines) for k in range(len(routines[0].results))
        ]
        body = self.body(routines, itself)
        returns = self.annotation(self.method.result, routines, count(), types)
        definitions = [kernel.text for kernel in self.kernels]
        return Call(body, definitions, self.tables, returns, {x for routine in routines for x in routine.inputs})

    def cases(self, routines: Sequence[Routine], reals: Callable[[Routine], set[str] | None]) -> list[_Case]:
        cases, special, start = [], list[str](), 0
        for case, routine in zip(case_names(self.method, [routine.variant for routine in routines]), routines):
            sizes = Sizes(self.model, self.shared)
            tests = self.tests(routine, sizes, self.ranks(routine.variant, sizes))
            lines = self.invocations(routine, f"{self.stem}_{case}" if case else self.stem, sizes, reals(routine))
            lines = [*(f"{name} = {shape}" for shape, name in sizes.flat_shapes.items()), *lines]
            if routine.variant.fixed:
                # The next variant takes the same arguments, of any size.
                ones = [f"{self.shared.call('_product', sizes.known[x])} == 1" for x in sorted(routine.variant.fixed)]
                special = _if_all(ones, lines)
            else:
                cases.append(_Case(routine, sizes, tests, special + lines, self.kernels[start:]))
                special, start = [], len(self.kernels)
        return cases

    def ranks(self, variant: Variant, sizes: Sizes) -> dict[str, list[str]]:
        """Reads the sizes off the leaders. Gives the tests that each must pass first."""
        tests: dict[str, list[str]] = {name: [] for name in self.leaders(variant).values()}
        for name in [*tests] * 2:
            tests[name] += sizes.learn(python_name(name), self.params[name].shape)
        return tests

    def binding(self, routines: Sequence[Routine], reals: set[str]) -> tuple[str, list[str]]:
        """Declares the method's signature. Gives the opening of the call that binds arguments, and its items."""
        params, general = self.method.params, routines[-1].variant
        table = self.shared.names.fresh(f"{self.stem}_SIGNATURE")
        cases = dict.fromkeys(names_of(params, routine.variant.scalars) for routine in routines)
        options = {
            "reals": names_of(params, reals),
            "cases": tuple(filter(None, cases)),
            "kept": names_of(params, general.strided),
            "copies": self.method.kind == "update" or not self.in_numpy,
            "parts": tuple(names_of(params, part) for part in self.method.unsure_parts),
        }
        singles = any(param.shape[:1] == (ONE,) for param in params)
        self.tables.append(declared(table, params, self.shared, singles, **options))
        known = ["known=self._known"] if self.model and any(param.shape for param in params) else []
        return f"{table}.bind(", [*map(python_name, self.params), *known]


class BoundFirst(Dispatch):
    """Binds the arguments, unless they are all numbers, and then tells the case by which of them are arrays."""

    def body(self, routines: Sequence[Routine], itself: str) -> list[str]:
        tensors = {param.name for param in self.params.values() if param.shape}
        has_numbers = tensors <= routines[0].variant.scalars
        bound = [routine for routine in routines if not tensors <= routine.variant.scalars]
        needs = [(wanted_reals(r), {x.name for x in r.inputs if x.role == "param"}) for r in bound]
        reals = {name for own, _ in needs for name in own if all(name in x or name not in read for x, read in needs)}
        cases = self.cases(routines, lambda routine: None if tensors <= routine.variant.scalars else reals)
        if not self.params:
            return cases[0].lines
        names = list(map(python_name, self.params))
        start, arguments = self.binding(routines, reals)
        lines = bracketed(f"{', '.join(names)}{',' * (len(names) == 1)} = {start}", arguments, ")", ROOM)
        joined = self.joined(cases[has_numbers:])
        if has_numbers:
            numbers = are_numbers(names, self.builtin("type"), self.shared)
            others = self.told_apart(joined, routines)
            if others:
                lines += _if_all([self.holds_an_array(cases[0].variant, routines)], others)
            return [*_if_all(numbers, lines, negated=True), *cases[0].lines]
        return lines + self.told_apart(joined, routines)

    def told_apart(self, cases: Sequence[_Case], routines: Sequence[Routine]) -> list[str]:
        lines: list[str] = []
        for case in cases[:-1]:
            witnesses = self.witnesses(case.variant, routines)
            tests = [f"{self.builtin('type')}({x}) is not {self.shared.use('_Array')}" for x in witnesses]
            lines += _if_all(tests, case.lines)
        return lines + (cases[-1].lines if cases else [])

    def holds_an_array(self, variant: Variant, routines: Sequence[Routine]) -> str:
        tests = (
            f"{self.builtin('type')}({x}) is {self.shared.use('_Array')}" for x in self.witnesses(variant, routines)
        )
        return " or ".join(tests)

    def witnesses(self, variant: Variant, routines: Sequence[Routine]) -> list[str]:
        """Some of a variant's numbers, of which each later variant is given at least one as an array."""
        variants, found = [routine.variant for routine in routines], set[str]()
        for later in variants[variants.index(variant) + 1 :]:
            arrays = [name for name in self.params if name in variant.scalars - later.scalars - later.strided]
            if found.isdisjoint(arrays):
                found.update(arrays[:1] or later.strided)
        return [python_name(name) for name in self.params if name in found]

    def joined(self, cases: Sequence[_Case]) -> list[_Case]:
        """Without the last case, if the one before it can take that one's array too."""
        if len(cases) < 2 or any([len(kernel.procedures) for kernel in case.kernels] != [1] for case in cases[-2:]):
            return list(cases)
        first, second = cases[-2:]
        (ours,), (theirs,), kernels = first.kernels, second.kernels, self.kernels
        differing = [Input("param", name) for name in first.variant.scalars ^ second.variant.scalars]
        if len(differing) > 1 or differing[0] not in ours.inputs or ours.inputs != theirs.inputs:
            return list(cases)
        self.kernels = []
        calls = [(self.invocation(case.routine, ours, case.sizes), case.sizes.flat_shapes) for case in (first, second)]
        self.kernels = kernels
        both = calls[0] == calls[1] and merged(
            ours.procedures[0], theirs.procedures[0], ours.inputs.index(differing[0])
        )
        if not both:
            return list(cases)
        joint = spelled_for_numpy([both], ours.inputs, self.shared)
        self.kernels = [joint if x is ours else x for x in kernels if x is not theirs]
        return list(cases[:-1])


class TestedFirst(Dispatch):
    """Tests the arguments against each case, since binding them would take as long as a native kernel does."""

    def body(self, routines: Sequence[Routine], itself: str) -> list[str]:
        body: list[str] = []
        for case in self.cases(routines, lambda _: None):
            body += _if_all(case.tests, case.lines) if case.tests else case.lines
        if self.params:
            start, arguments = self.binding(routines, set())
            bound = [*(["self"] if self.model else []), f"*{start}{', '.join(arguments)})"]
            body += bracketed(f"return {itself}(", bound, ")", ROOM + len(INDENT))
        return body

    def tests(self, routine: Routine, sizes: Sizes, ranks: Mapping[str, list[str]]) -> list[str]:
        variant, leaders = routine.variant, self.leaders(routine.variant)
        # NumPy would compute in a narrow type, where Numba widens each entry as it reads it.
        narrow = self.backend == "numba" and not dense_products(routine)

        def is_array(x: str) -> str:
            dtypes = [self.shared.use("_ALSO_NARROW")] if narrow else []
            return self.shared.call("_is_apart" if self.method.kind == "update" else "_is_ready", x, *dtypes)

        numbers = [name for name in self.params if name not in leaders and name not in variant.strided]
        tests = are_numbers([python_name(name) for name in numbers], self.builtin("type"), self.shared)
        tests += [" and ".join(dict.fromkeys([is_array(python_name(name)), *own])) for name, own in ranks.items()]
        for name in (name for name in self.params if name not in numbers):
            x, shape = python_name(name), self.params[name].shape
            if leaders.get(name) != name:
                wanted = f"{python_name(leaders[name])}.shape" if name in leaders else sizes.spelled(shape)
                (is_number,) = are_numbers([x], self.builtin("type"), self.shared)
                is_unsure = any(name in part for part in self.method.unsure_parts)
                tests.append(f"({is_array(x)} and {x}.shape == {wanted}{'' if is_unsure else f' or {is_number}'})")
            elif not sizes.are_read_off(x, shape):
                tests.append(f"{x}.shape == {sizes.spelled(shape)}")
        return tests


def _if_all(tests: Sequence[str], lines: Sequence[str], negated: bool = False) -> list[str]:
    opening = "if not (" if negated else "if ("
    if len(joined := " and ".join(tests)) <= ROOM - 6 * negated:
        return [f"{opening}{joined}):" if negated else f"if {joined}:", *indented(lines)]
    return [opening, *indented([tests[0], *(f"and {test}" for test in tests[1:])]), "):", *indented(lines)]

"""Runs a program compiled and in the oracle, and names the first difference that the language does not allow."""

import re
import traceback
import types
import warnings
from bisect import bisect
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from differences import Differencing, is_kinked
from formulas import UNRELATED
from oracle import Oracle, is_guarded_product
from oracle_slopes import steps_between
from oracle_values import COMPARISONS, Refused, Value
from programs import PRELUDE, REALS

from hbc.cache import import_generated
from hbc.compiler import generate
from hbc.diagnostics import CompileError
from hbc.syntax import parse_text, tree

_JUMPS = {"floor", "ceil", "round", "sign", "mod", "where", "sqrt", "ln", "log2", "log1p", "asin"}
_JUMPS |= {"log10", "acos", "lgamma"}
_MOVES = {"einsum", "most", "least", "concat", "put", "scan", "scanBack", "fold", "rows", "ones", "zeros", "draw"}
_MOVES |= {"solve", "until", "reshape", "argsort", "∂", "grad"}
# Each way to differ from the oracle, with the doubt that excuses it.
_DIFFERENCES = {
    "wrongly refused": "refusal",
    "not refused": "acceptance",
    "wrong value": "values",
    "wrong shape": "values",
}
DIFFERENCED = "programs held to finite differences"
_ANYTHING = frozenset(_DIFFERENCES.values())


class Fault(NamedTuple):
    kind: str
    detail: str


def is_rounded(x):
    return np.isfinite(x) & ((x * 2**20 % 1 != 0) | (abs(x) > 2**30))


def _name(node):
    return node.function.name if isinstance(node, tree.Call) else getattr(node, "operator", None)


def _keeps_selecting(node, result):
    if _name(node) == "where":
        if result.origin and is_guarded_product(*node.arguments):
            return False
        return any(isinstance(side, tree.Number) and side.value == 0 for side in node.arguments[1:])
    if _name(node) == "einsum":
        return all(_name(factor) == "marked" for factor in node.arguments[1:3]) and len(node.arguments) > 2
    return _name(node) not in ("+", "−", "concat", "put", "reshape") and not isinstance(node, tree.TensorLiteral)


class Doubting(Oracle):
    """An oracle that notes where the language leaves an outcome open.

    `doubts` has "values" once a plain zero meets ∞ or NaN (it may be skipped), the sign of a zero matters, or rounding
    could flip a tie. It has "refusal" once a fault on a side not taken no longer lies at its own entries:
    the compiler may then refuse more than the oracle does, never less.
    """

    def __init__(self, module):
        super().__init__(module)
        self.doubts, self.operands, self.largest = set(), [[]], 1.0

    def unchecked(self, node, scope):
        self.operands.append([])
        try:
            result = super().unchecked(node, scope)
        finally:
            operands = [x for x in self.operands.pop() if isinstance(x, Value)]
        if isinstance(result, Value) and not _keeps_selecting(node, result):
            result = result.stored()
        self.operands[-1].append(result)
        if operands and isinstance(result, Value):
            self.weigh(node, operands, result.data)
        elif self.deferring and isinstance(result, tuple) and any(part.fault.any() for part in _flat(result)):
            # A part of a tuple may go unused, and its fault with it.
            self.doubts.add("refusal")
        return result

    def probe(self, evaluate):
        result = super().probe(evaluate)
        if result is None:
            self.doubts |= _ANYTHING
        return result

    def require(self, condition, message, x):
        if self.deferring and message == UNRELATED:
            self.doubts.add("refusal")
        return super().require(condition, message, x)

    def weigh(self, node, operands, result):
        name = _name(node)
        moves = name in _MOVES or isinstance(node, tree.Index | tree.Let | tree.TensorLiteral) or name == "require"
        if (
            self.deferring
            and moves
            and any(x.fault.any() for x in operands[: 1 if isinstance(node, tree.Index) else None])
        ):
            self.doubts.add("refusal")
        if not result.size:
            self.doubts.add("refusal")
        if self.probing:
            return
        first, last = operands[0].data, operands[-1].data
        self.largest = max(self.largest, np.max(abs(result), initial=0, where=np.isfinite(result)))
        if name in ("·", "/"):
            open_ended = np.isnan(result) & ((first == 0) | (last == 0)) | (name == "/") & (last == 0) & (result != 0)
        elif name == "einsum":
            open_ended = np.isnan(result) & any((x.data == 0).any() or np.isinf(x.data).any() for x in operands)
        elif name == "solve":
            open_ended = not np.isfinite(last).all()
        elif name in ("∂", "grad"):
            tied = (x for x in steps_between(*operands) if is_kinked(x))
            open_ended = not np.isfinite(result).all() or any(
                is_rounded(y.data).any() for x in tied for y in x.origin.operands
            )
        elif name == "argsort":
            ordered = np.sort(first)
            open_ended = is_rounded(ordered[..., 1:]) & np.isclose(ordered[..., 1:], ordered[..., :-1])
        elif name in COMPARISONS:
            open_ended = (is_rounded(first) | is_rounded(last)) & np.isclose(first, last)
        elif name == "mod":
            open_ended = (is_rounded(first) | is_rounded(last)) & (np.isclose(result, 0) | np.isclose(result, last))
        else:
            open_ended = name in _JUMPS and is_rounded(first) & np.isclose(2 * first, np.round(2 * first))
        if np.any(open_ended):
            self.doubts |= _ANYTHING


def imported(source, backend):
    text = generate(source, backend)
    if backend == "numba":
        return import_generated(text)
    module = types.ModuleType("fuzzed")
    exec(compile(text, "fuzzed.py", "exec"), vars(module))
    return module


def crash(stage, failure):
    if isinstance(failure, CompileError):
        first = failure.diagnostics[0]
        return Fault(f"diagnostic {first.code}", str(failure))
    place = traceback.extract_tb(failure.__traceback__)[-1]
    where = place.name if "fuzzed" not in place.filename and "hbc_" not in place.filename else "generated code"
    return Fault(
        f"{stage}: {type(failure).__name__} in {where}", f"{str(failure)[:900]} ({place.filename}:{place.lineno})"
    )


def _outcome(call):
    """A result, or the ValueError with which generated code refused the call."""
    try:
        with warnings.catch_warnings(action="error"):
            return call()
    except ValueError as refusal:
        if isinstance(refusal, Refused) or "`" in str(refusal):
            return refusal
        raise


def _flat(result):
    return [x for part in result for x in _flat(part)] if isinstance(result, tuple | list) else [result]


def _same(one, other, tolerance):
    return all(
        np.array_equal(x, y) or np.shape(x) == np.shape(y) and np.allclose(x, y, 1e-9, tolerance, equal_nan=True)
        for x, y in zip(_flat(one), _flat(other), strict=True)
    )


def _verdict(came, expected, tolerance):
    if isinstance(came, ValueError):
        return "both refused" if isinstance(expected, ValueError) else "wrongly refused"
    if isinstance(expected, ValueError):
        return "not refused"
    if list(map(np.shape, _flat(came))) != list(map(np.shape, _flat(expected))):
        return "wrong shape"
    return "agreed" if _same(came, expected, tolerance) else "wrong value"


class Drawn(NamedTuple):
    """A call that draws, which only another back end can repeat."""

    method: object
    arguments: dict
    weights: list
    came: object


class Trial:
    """One program on one back end. `tally` counts how each call was judged."""

    def __init__(self, program, number, oracles, module, tally):
        self.program, self.tally, self.oracles, self.calls, self.drawn = program, tally, oracles, 0, []
        self.names = [weight.name for weight, _ in program.weights]
        self.function, self.model = f"f{number}", f"M{number}"
        self.target = getattr(module, self.model)(*program.sizes.values(), rng=0) if program.sizes else module.Fuzzed

    def weights(self):
        return [np.array(getattr(self.target, name)) for name in self.names]

    def run(self):
        for method, seed in self.program.calls:
            if isinstance(method, str):
                source, shape = np.random.default_rng(seed), np.shape(getattr(self.target, method))
                kept = source.random(shape) < (0.02, 1)[seed % 2]
                setattr(self.target, method, source.choice(REALS, shape) * kept)
            elif fault := self.call(method, self.program.arguments(method, seed)):
                return fault
        return None

    def expected(self, oracle, method, arguments, weights):
        """Each call starts from the compiled weights, so that rounding does not add up."""
        if not self.program.sizes:
            return _outcome(lambda: oracle.call(self.function, **arguments))
        instance = oracle.model(self.model, *self.program.sizes.values())
        for name, value in zip(self.names, weights):
            instance.assign(name, value)
        result = _outcome(lambda: instance.call(method.name, **arguments))
        return list(instance.weights.values()) if result is None else result

    def doubted(self, method, arguments, weights):
        """The answer of the slower oracle, which then holds its doubts about this call."""
        doubting = self.oracles[1]
        doubting.doubts, doubting.largest = set(), 1.0
        return self.expected(doubting, method, arguments, weights)

    def lend_weights(self, arguments):
        """Now and then passes a weight itself for a table of numbers. Gives those parameters."""
        views = {np.shape(view): view for view in (getattr(self.target, name) for name in self.names)}
        lent = [key for key, x in arguments.items() if key[0] == "x" and np.ndim(x) and np.shape(x) in views]
        lent = lent[: self.calls % 3 == 2]
        arguments.update({key: views[np.shape(arguments[key])] for key in lent})
        return lent

    def call(self, method, arguments):
        name = method.name if self.program.sizes else self.function
        lent = self.lend_weights(arguments)
        before, given, expected = self.weights(), {key: np.array(x) for key, x in arguments.items()}, None
        try:
            came = _outcome(lambda: getattr(self.target, name)(*arguments.values()))
        except Exception as failure:
            kind, came = crash("call", failure)
        else:
            kind = self.side_effect(method, came, arguments | {key: given[key] for key in lent}, given, before)
            came = self.weights() if came is None else came
            self.calls += 1
            if kind is None:
                kind, expected = self.judged(method, came, given, before)
        if kind is None:
            return None
        with np.printoptions(threshold=40, edgeitems=4):
            state = f"{self.program.sizes} {dict(zip(self.names, before))} " * bool(self.names)
            lines = (f"{state}{name}({given})", f"came {came!r}", f"expected {expected!r}")
            return Fault(kind, "\n".join(" ".join(line.split()) for line in lines))

    def judged(self, method, came, arguments, weights):
        """The kind of fault or None, and the oracle's answer. The slower oracle is asked only about a difference."""
        quick, doubting = self.oracles
        if method.draws:
            self.drawn.append(Drawn(method, arguments, weights, came))
            verdict, expected = "drew", None
        else:
            verdict = _verdict(came, expected := self.expected(quick, method, arguments, weights), 1e-10)
        if verdict in _DIFFERENCES:
            expected = self.doubted(method, arguments, weights)
            verdict = _verdict(came, expected, 1e-10 * doubting.largest)
        misfit = verdict == "wrong shape" or (
            verdict == "wrongly refused" and re.search("but got shape|needs the sizes|may be one entry of", str(came))
        )
        # A number for an untyped parameter may be spread over no entries, and then it selects no side of a `where`.
        if verdict == "not refused" and not any(map(np.size, _flat(came))):
            misfit = any(not np.ndim(arguments.get(name, ())) for name in method.untyped)
        # A model's γ has no type either. Where it is spread over no entries, a `put` at it writes nothing.
        vanished = verdict == "wrong value" and not np.size(getattr(self.target, "_given_γ", 0))
        if method.untyped and misfit or vanished and re.search(r"put\(.*γ", method.body()):
            verdict = "inferred another shape"
        elif _DIFFERENCES.get(verdict) in doubting.doubts:
            verdict = "left open"
        self.tally[verdict] += 1
        return verdict if verdict in _DIFFERENCES else None, expected

    def draws_like(self, other):
        """A fault or None. After a difference that is allowed, the two have other weights and cannot be compared."""
        for own, theirs in zip(self.drawn, other.drawn, strict=True):
            if not _same(own.weights, theirs.weights, 1e-9):
                break
            if _verdict(own.came, theirs.came, 1e-9) in _DIFFERENCES:
                self.doubted(own.method, own.arguments, own.weights)
                if "values" not in self.oracles[1].doubts:
                    return Fault("the back ends draw differently", f"{own.came}\n{theirs.came}")
                self.tally["left open"] += 1
                break
        return None

    def side_effect(self, method, came, arguments, given, before):
        if not _same(list(arguments.values()), list(given.values()), 0):
            return "an argument changed"
        if (isinstance(came, ValueError) or not method.is_update) and not _same(self.weights(), before, 0):
            return "a weight changed"
        results = [x for x in _flat(came) if isinstance(x, np.ndarray)]
        others = [*arguments.values(), *(getattr(self.target, name) for name in self.names)]
        for position, result in enumerate(results):
            if not result.ndim or not result.flags.writeable or 0 in result.strides and result.size > 1:
                return "a result is not an ordinary array"
            if any(np.shares_memory(result, other) for other in others + results[:position]):
                return "a result is an alias"
        return None


def faults(programs, backends, tally=None):
    """The first fault of each program, or None. The programs share a module, which is much cheaper than one each."""
    tally = Counter() if tally is None else tally
    texts = [program.text(k) for k, program in enumerate(programs)]
    try:
        source = parse_text(PRELUDE + "".join(texts), "Fuzzed.hb")
        modules = {backend: imported(source, backend) for backend in backends}
    except Exception as failure:
        if len(programs) == 1:
            fault = crash("compiling", failure)
            # The search for ranks is not complete: it may ask for a type.
            if fault.kind[:-1] == "diagnostic E20" and any(method.untyped for method in programs[0].methods):
                tally["needed a type"] += 1
                return [None]
            if fault.kind == "diagnostic E119" and re.search("has no derivative|`γ` through the earlier", fault.detail):
                tally["had no derivative"] += 1
                return [None]
            if fault.kind == "diagnostic E003":
                tally["over a limit"] += 1
                return [None]
            return [fault]
        at = _suspect(texts, failure)
        parts = [programs[:at], programs[at : at + 1], programs[at + 1 :]]
        return [fault for part in parts if part for fault in faults(part, backends, tally)]
    oracles = Differencing(source), Doubting(source)
    return [_fault(program, number, oracles, modules, tally) for number, program in enumerate(programs)]


def _suspect(texts, failure):
    """The position of the program that a diagnostic points at, or else of the middle one."""
    if isinstance(failure, CompileError) and (span := failure.diagnostics[0].span).source.path == "Fuzzed.hb":
        return bisect(list(accumulate(map(len, texts[:-1]))), span.start - len(PRELUDE))
    return len(texts) // 2


def _fault(program, number, oracles, modules, tally):
    trials, differences = [], oracles[0].verdicts
    differences.clear()
    for backend, module in modules.items():
        trial = Trial(program, number, oracles, module, tally)
        if fault := trial.run():
            return fault._replace(kind=f"{backend}: {fault.kind}")
        trials.append(trial)
    if not all(differences):
        return Fault("the oracle's gradient is not its finite difference", "")
    tally.update([DIFFERENCED] if differences else [])
    return next(filter(None, map(trials[0].draws_like, trials[1:])), None)

"""A model in the oracle and as its generated NumPy class, called together.

A kernel's random numbers are its own. So a call that draws is repeated until it gives what the kernel showed, which
proves that it can.
"""

from inspect import signature

import numpy as np
from judging import is_rounded
from oracle import Oracle
from oracle_values import COMPARISONS, Refused, plain

from hbc.check.names import class_name, python_name
from hbc.syntax import tree

# An outcome with a chance of 1 in 200 is missed about once in 10⁹ times.
TRIES = 4000


class Disagreement(Exception):
    """Its arguments are a kind and the details."""


class Unbounded(Exception):
    """NaN or a huge number has come up. A zero may be skipped when it meets them, so nothing later can be judged."""


def close(came, expected, tolerance):
    came, expected = np.squeeze(came), np.squeeze(expected)
    if came.shape != expected.shape:
        return False
    with np.errstate(invalid="ignore"):
        return bool(((came == expected) | (abs(came - expected) <= tolerance + 1e-9 * abs(expected))).all())


class Watching(Oracle):
    """Keeps the values of the `watched` lets, and takes those that draw from `noted`.

    `tied` says that a test has met numbers that rounding could have put in another order. `level` says that one
    has met several equal numbers that were rounded, which BLAS may tell apart.
    """

    def __init__(self, module):
        super().__init__(module)
        self.draws, self.tied, self.level = 0, False, False
        self.watched, self.noted, self.lets = {}, {}, {}

    @property
    def noted_a_refusal(self):
        """A replay shows no lets for a step on which `train` fails."""
        return bool(self.noted) and all(np.isnan(value).all() for value in self.noted.values())

    def drawn(self, sampler, shape):
        self.draws += not self.probing
        return super().drawn(sampler, shape)

    def unchecked(self, node, scope):
        before, result = self.draws, super().unchecked(node, scope)
        match self.watched.get(id(node)):
            case tree.Name(name=name):
                fits = np.size(self.noted.get(name, ())) == result.data.size
                if self.draws > before and fits and not self.noted_a_refusal:
                    result = plain(np.reshape(self.noted[name], result.shape))
                self.lets[name] = result.data
            case None:
                pass
            case pattern:
                self.lets |= {item.name: part.data for item, part in zip(pattern.items, result)}
        return result

    def condition(self, test, scope):
        """Such as the slope of a saturated `tanh`, which may round to 0."""
        result = super().condition(test, scope)
        self.tied |= bool(np.count_nonzero((result.data != 0) & (abs(result.data) < 1e-12)))
        return result

    def binary(self, operator, left, right):
        if operator in COMPARISONS:
            gap = abs(left.data - right.data)
            self.tied |= bool(np.count_nonzero((gap > 0) & (gap < 1e-12 * (1 + abs(left.data)))))
            self.level |= np.count_nonzero((gap == 0) & is_rounded(left.data)) > 1
        return super().binary(operator, left, right)


class Twin:
    """`settings` are offered to every method. Without `both`, only the oracle is called."""

    def __init__(self, module, generated, name, settings):
        self.oracle, self.settings, self.both, self.largest = Watching(module), settings, True, 1.0
        self.instance = self.oracle.model(name, **settings)
        made = getattr(generated, class_name(name))
        given = {python_name(key): value for key, value in settings.items()}
        self.compiled = made(**{key: given[key] for key in signature(made).parameters if key in given}, rng=0)
        self.assign(self.weights)  # Their first values may be draws.
        if self.has("train"):
            binds = [line for line in self.instance.members["train"].node.statements if isinstance(line, tree.Bind)]
            self.oracle.watched = {id(line.value): line.pattern for line in binds}

    @property
    def weights(self):
        return self.instance.weights

    @property
    def tolerance(self):
        """An update multiplies what was rounded by a weight and by an error, which may both be that large."""
        return 1e-10 * self.largest + 1e-15 * self.largest**2

    def has(self, name):
        return name in self.instance.members

    def params(self, name):
        return getattr(self.instance.members[name].node, "params", ()) if self.has(name) else ()

    def assign(self, weights):
        for name, value in weights.items():
            self.instance.assign(name, np.reshape(value, self.instance.state[name].shape))
            if self.both:
                setattr(self.compiled, python_name(name), self.instance.state[name].data)

    def update(self, name, values):
        if self.has(name):
            self.call(name, values)

    def call(self, name, values, wanted=lambda result: True, slack=0):
        """A query's or a weight's value, or an update's new weights. It is a `wanted` one if any can be."""
        if name in self.instance.state:
            return self.weights[name]
        offered, before = self.settings | values, self.weights
        arguments = {param.name: offered[param.name] for param in self.params(name) if param.name in offered}
        draws, is_update = self.oracle.draws, isinstance(self.instance.members[name].node, tree.Update)
        self.oracle.level = False
        for _ in range(TRIES):
            expected = _parts(lambda: self.instance.call(name, **arguments), lambda: self.weights)
            if self.oracle.draws == draws or (self.drew_as_noted(name, expected) if is_update else wanted(expected)):
                break
            for key, value in before.items() if is_update else ():
                self.instance.assign(key, value)
        if is_update and not isinstance(expected, ValueError):
            self.bound([*expected, *self.oracle.lets.values()])
        if self.both:
            self.repeat(name, arguments, before if is_update else {}, expected, self.oracle.draws > draws, slack)
        if isinstance(expected, ValueError):
            raise expected
        return expected if len(expected) != 1 else expected[0]

    def drew_as_noted(self, name, expected):
        """Whether `train` has the lets that the kernel showed, or is refused as the kernel's was."""
        noted, lets = self.oracle.noted, self.oracle.lets
        if name != "train" or isinstance(expected, ValueError):
            return True
        if self.oracle.noted_a_refusal:
            return False
        shown = [key for key in lets if not np.isnan(noted.get(key, np.nan)).any()]
        return all(close(noted[key], lets[key], self.tolerance) for key in shown)

    def bound(self, tensors):
        """−∞ marks an illegal action."""
        sizes = [np.max(np.abs(tensor), initial=0, where=tensor != -np.inf) for tensor in tensors]
        self.largest = np.max([self.largest, *sizes])
        if not self.largest < 1e30:
            raise Unbounded

    def repeat(self, name, arguments, before, expected, draws, slack):
        """Has the class do what the oracle did. Each update starts from the oracle's weights."""
        method = getattr(self.compiled, python_name(name))
        keywords = {python_name(key): value for key, value in arguments.items()}

        def weights():
            return {key: getattr(self.compiled, python_name(key)) for key in before}

        for _ in range(TRIES if draws else 1):
            for key, value in before.items():
                setattr(self.compiled, python_name(key), value)
            came = _parts(lambda: method(**keywords), weights)
            if isinstance(came, ValueError) or isinstance(expected, ValueError):
                if isinstance(came, ValueError) and isinstance(expected, ValueError):
                    return
                self.compiled._store.stream += 1  # A refused call leaves the stream where it was.
            elif all(close(x, y, self.tolerance + slack) for x, y in zip(came, expected, strict=True)):
                return self.assign(self.weights if before else {})
        if self.oracle.level:
            return self.assign(self.weights if before else {})
        raise Disagreement(f"the class's `{name}` differs", f"{before} {arguments}\ncame {came}\nexpected {expected}")


def _parts(call, weights):
    """A call's results as a list, the weights for an update's, or its refusal."""
    try:
        result = call()
    except ValueError as refusal:
        if isinstance(refusal, Refused) or "`" in str(refusal):
            return refusal
        raise
    return list(weights().values() if result is None else result if isinstance(result, tuple) else [result])

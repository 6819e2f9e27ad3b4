"""Holds each of the oracle's gradients to finite differences of the oracle's own steps."""

import numpy as np
from oracle import Oracle
from oracle_slopes import steps_between

_STEP = 1e-5


class Differencing(Oracle):
    """`verdicts` has True for each gradient that a central difference confirms, and False for each that it refutes."""

    def __init__(self, module):
        super().__init__(module)
        self.verdicts = []

    def gradient(self, value, variable):
        slope = super().gradient(value, variable)
        if slope.data.any() and np.isfinite(slope.data).all() and not self.probing and not slope.fault.any():
            self.verdicts += _verdicts(value, variable, slope.data)
        return slope


def _verdicts(value, variable, slope):
    """None at a kink or a pole, or where the differences themselves do not settle."""
    steps = list(steps_between(value, variable))
    direction = np.random.default_rng(0).uniform(0.5, 1.5, variable.shape)
    expected, middle = np.sum(slope * direction), value.data.sum()

    def moved(step):
        data = {variable.origin.number: variable.data + step * direction}
        for x in steps:
            operands = [
                data.get(operand.origin and operand.origin.number, operand.data) for operand in x.origin.operands
            ]
            result = x.origin.function(*operands)
            data[x.origin.number] = np.where(x.selects & np.isnan(result), 0, result)
        return np.sum(data[value.origin.number])

    ahead, behind = moved(_STEP), moved(-_STEP)
    central, tolerance = (ahead - behind) / (2 * _STEP), 1e-6 * (abs(slope).sum() + 1e-3 * abs(middle))
    if abs(central - expected) <= tolerance:
        return [True]
    settled = abs((moved(_STEP / 3) - moved(-_STEP / 3)) * 1.5 / _STEP - central) <= tolerance / 10
    is_smooth = all(np.isfinite(x.data).all() and not is_kinked(x) for x in steps)
    rounding = 1e-14 * max(np.max(abs(x.data), initial=0) for x in (value, *steps)) / _STEP
    # A large variable takes only a part of the step, or none.
    rounding += 1e-15 * np.sum(abs(slope * variable.data), where=slope != 0) / _STEP
    return [False] if settled and is_smooth and abs(central - expected) > rounding else []


def is_kinked(x):
    """Whether a maximum, a minimum, `abs` or `mod` stands near the place where it changes its formula."""
    function, first, last = x.origin.function, x.origin.operands[0].data, x.origin.operands[-1].data
    if x.origin.kind == "extreme":
        axes = function.keywords["axis"]
        return (np.isclose(first, np.expand_dims(x.data, axes), atol=1e-4).sum(axes) > 1).any()
    if function in (np.maximum, np.minimum):
        return np.isclose(first, last, atol=1e-4).any()
    return function in (np.abs, np.mod) and (abs(x.data) < 1e-4).any()

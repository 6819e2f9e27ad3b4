"""One program that exposes every prelude definition as a function, so that all tests share its compiled code.

`callNudged` is `nudged`, except that it takes numbers where `nudged` takes one-hots, and marks them itself.
"""

import re

import numpy as np
from oracle import SHIPPED

from hbc.syntax import parse_file, tree

MODULES = {path.stem: parse_file(path) for path in sorted((SHIPPED / "prelude").glob("*.hb"))}
DEFINITIONS = {
    node.name.name: node
    for module in MODULES.values()
    for node in module.declarations
    if isinstance(node, tree.Formula)
}
ONE_HOTS = {"h": "stateIds", "hs": "stateIds", "hs2": "stateIds", "ha": "actionIds", "ha2": "actionIds"}


def snake_case(name):
    return re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def doorway_name(name):
    return f"call{name[0].upper()}{name[1:]}"


def _doorway(name, node):
    names = [param.name for param in node.params]
    table = next((param for param in names if param in ("q", "qa", "tr")), "q")
    arguments = [f"marked({ONE_HOTS[param]}({table}), {param})" if param in ONE_HOTS else param for param in names]
    if arguments != names and table not in names:
        names.append(table)
    return f"fn {doorway_name(name)}({', '.join(names)}) ↦ {name}({', '.join(arguments)})"


SOURCE = "\n".join([*(f"open Prelude.{name}" for name in MODULES), *map(_doorway, DEFINITIONS, DEFINITIONS.values())])


class Prelude:
    """`Prelude(compiled).lambdaReturns(…)` calls the compiled definition."""

    def __init__(self, compiled):
        self.functions = compiled(SOURCE, "Doorways").Doorways

    def __getattr__(self, name):
        function = getattr(self.functions, snake_case(doorway_name(name)))
        # All as float64, because Numba compiles anew for each mix of dtypes.
        return lambda *arguments: function(*(np.array(x, float) if np.ndim(x) else x for x in arguments))

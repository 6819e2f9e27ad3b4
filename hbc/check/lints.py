"""Warnings: things that compile, but are probably slips."""

from collections.abc import Iterator

from hbc.check.program import Model
from hbc.diagnostics import Diagnostic
from hbc.syntax import tree


def unused_parameters(module: tree.Module) -> Iterator[Diagnostic]:
    for declaration in module.declarations:
        for node in (declaration, *(declaration.members if isinstance(declaration, tree.Model) else ())):
            # A model may take a parameter only to hand it to its parent.
            inherits = isinstance(node, tree.Model) and node.parent.name not in ("Learner", "Environment")
            if isinstance(node, tree.Formula | tree.Update | tree.Model) and node.params and not inherits:
                used = {part.name for part in tree.walk(node) if isinstance(part, tree.Name) and part is not node.name}
                for param in node.params:
                    sized = param.type is not None and bool(param.type.axes) and _names(param.type) & _names(node[3])
                    if param.name not in used and not param.name.startswith("_") and not sized:
                        message = f"`{node.name.name}` never uses its parameter `{param.name}`"
                        yield Diagnostic("W001", message, param.span)


def _names(node: tuple[object, ...]) -> set[str]:
    return {part.name for part in tree.walk(node) if isinstance(part, tree.Name)}


def idle_weights(model: Model) -> Iterator[Diagnostic]:
    if model.role == "Learner":
        for name, weight in model.weights.items():
            if weight.span.source == model.span.source and all(name not in m.assigned for m in model.methods.values()):
                yield Diagnostic("W002", f"no update assigns the weight `{name}`", weight.span)

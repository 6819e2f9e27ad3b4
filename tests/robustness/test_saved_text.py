"""A source means the same however an editor saved it, and none of its text becomes code."""

import ast
import builtins
import copy
import keyword
import unicodedata

import pytest
from compiling import compile_text

import hbc
from hbc import limits
from hbc.check.names import class_name, python_name
from hbc.diagnostics import CompileError

SOURCE = """open Prelude.LinearAlgebra

-- A café's mean.
fn f(café, x′) ↦
  require(café ≥ 0, "é < 0", einsum("i->", café · x′) − 1e−1)

model M(n) : Learner {
  weight w : Tensor[n] from 1
  def shrink(γ) { w ≔ γ · w }
}
"""
SAVED = {
    "as typed": SOURCE,
    "a byte order mark": "\ufeff" + SOURCE,
    "CRLF": SOURCE.replace("\n", "\r\n"),
    "CR": SOURCE.replace("\n", "\r"),
    "tabs": SOURCE.replace("  ", "\t"),
    "no final newline": SOURCE.rstrip(),
    "trailing spaces": SOURCE.replace("\n", "  \n"),
    "non-breaking spaces": SOURCE.replace("  ", "\xa0\xa0").replace(" ≔ ", "\u202f≔\u2009").replace("\n\n", "\n\xa0\n"),
    "zero-width spaces": SOURCE.replace("·", "\u200b·\u200b"),
    "decomposed accents": unicodedata.normalize("NFD", SOURCE),
    "a paper's dots and dashes": SOURCE.replace("·", "⋅").replace("−", "–").replace("≥", "⩾"),
    "a word processor's quotes": SOURCE.replace('"i->"', "“i->”").replace("′", "’"),
    "ASCII": SOURCE.replace("≔", ":=").replace("↦", "|->").replace("·", "*").replace("−", "-").replace("′", "'"),
}
TAKEN = ["np", "self", "lambda", "float", "range", "type", "math", "int", "property", "tuple", "None", "numba"]
AWKWARD = ['"""', "\\", '\\"', 'a"', "'''", '"""; 1 / 0; """', "\\N{", "{{ 1 / 0 }} {% if %}", "<b>&", "\x0c\x1b\x1c"]


@pytest.mark.parametrize("form", SAVED)
def test_each_saved_form_gives_the_same_class(tmp_path, form):
    path = tmp_path / "Mes études" / "Café noir.hb"
    path.parent.mkdir()
    path.write_bytes(SAVED[form].encode())
    module = hbc.load(path)
    assert module.Café_noir.f(café=[1, 2], x_prime=[3, 4]) == 10.9
    assert module.Café_noir.f.__doc__.startswith("A café's mean.\n")
    model = module.M(2)
    model.shrink(γ=0.5)
    assert model.w.tolist() == [0.5, 0.5]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "mac-roman"])
def test_another_encoding_is_named_as_the_cause(tmp_path, encoding):
    (tmp_path / "Old.hb").write_bytes("-- café\nfn f(x) |-> x\n".encode(encoding))
    with pytest.raises(CompileError, match="not UTF-8"):
        hbc.load(tmp_path / "Old.hb")


@pytest.mark.parametrize("text", AWKWARD)
def test_comments_and_messages_stay_text(compiled, text):
    message = text.replace('"', "'")
    module = compiled(
        f"-- top {text}\n\n-- fn {text}\nfn f ↦ 1\n-- model {text}\nmodel M : Learner {{\n-- weight {text}\n"
        f'weight w : Real from 0\n-- update {text}\ndef u(x: Real) {{ w ≔ require(x, "{message}", x) }} }}'
    )
    assert f"fn {text}".strip() in module.Program.f.__doc__
    assert f"model {text}".strip() in module.M.__doc__
    with pytest.raises(ValueError, match="is refused") as refusal:
        module.M().u(0)
    assert str(refusal.value).endswith(message)


@pytest.mark.parametrize("name", [*AWKWARD, "a\nimport os", "2nd", "class", "float", "np", "_Model", "__init__", "."])
def test_a_file_name_stays_text(compiled, name):
    module = compiled("fn f(x: Tensor[N], i: Real) ↦ x[i] + x[i + 1]", name)
    (owner,) = (getattr(module, exported) for exported in module.__all__)
    assert owner.f([1, 2], 0) == 3
    with pytest.raises(ValueError, match="index"):
        owner.f([1, 2], 1)


def _names_in_use():
    """Python's own names, and every name in a generated file."""
    names = {*keyword.kwlist, *keyword.softkwlist, *dir(builtins), "self", "cls", "mro", "_", "t1", "i1", "step_1"}
    for backend in ("numpy", "numba"):
        with open(hbc.load("Traced", backend).__file__, encoding="utf-8") as file:
            names |= {node.id for node in ast.walk(ast.parse(file.read())) if isinstance(node, ast.Name)}
    taken = "open def fn model weight from example let in inf new rng save load Learner Environment Real Tensor"
    return sorted(names - set(taken.split()))


def test_any_name_works_as_a_parameter():
    names = [name for name in _names_in_use() if name not in ("where", "einsum")]
    body = 'let zy ≔ where({0} > 0, {0}, −1) in einsum("i->", zy) + zy[0]'
    source = "".join(f"fn zz{k}({name}: Tensor[ZZ]) ↦ {body.format(name)}\n" for k, name in enumerate(names))
    owner = compile_text(source, "numpy").Program
    assert [name for k, name in enumerate(names) if getattr(owner, f"zz{k}")([2, 0, 3]) != 6] == []


def test_any_name_works_in_a_let(compiled):
    names = [name for name in _names_in_use() if name.islower()][: limits.NESTING - 10]
    lets = "".join(f"let {name} ≔ {before} · 0.5 + 1 in " for before, name in zip(["zx", *names], names))
    assert compiled(f"fn f(zx: Tensor[ZZ]) ↦ {lets}{names[-1]}[1] + zx[0]").Program.f([1, 2]) == 3


@pytest.mark.parametrize("turn", range(len(TAKEN)))
def test_python_s_names_work_in_every_role(turn):
    names = TAKEN[turn:] + TAKEN[:turn]
    model, size, weight, update, query, given, function, file = names[:8]
    source = f"""
    fn {function}({given}: Tensor[{size}]) ↦ {given} · {size}
    model {model}({size}) : Learner {{
      weight {weight} : Tensor[{size}] from 1
      def {update}({given}: Real) {{ {weight} ≔ put({weight}, {given}, 5) }}
      def {query} ≔ {weight}[2]
    }}"""
    module = compile_text(source, "numpy" if turn % 6 else "numba", file)
    assert getattr(getattr(module, class_name(file)), python_name(function))([1, 2]).tolist() == [2, 4]
    instance = getattr(module, class_name(model))(**{python_name(size): 3})
    getattr(instance, python_name(update))(**{python_name(given): 2})
    assert getattr(instance, python_name(query))() == 5
    assert getattr(copy.copy(instance), python_name(weight)).tolist() == [1, 1, 5]

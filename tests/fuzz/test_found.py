"""Programs that the fuzzer once caught the compiler on, cut down, each with the arguments that showed it."""

import numpy as np
import pytest
from compiling import compile_text
from numpy import inf, ones, zeros
from oracle import Oracle
from programs import PRELUDE

WALK = "def walk(next) ≔ fold((s, e) ↦ next[s], 0, next)"
# The names set the order of the operands, and so of the axes.
COUNTS = 'einsum("ia->a", range(N)[new, :] = (i8 / 2)[:, new])'
FOUND = {
    "a batch as long as the axis that it marks": (
        '(x: Tensor[A]) ↦ einsum("ia->a", x[:, new] = range(A)[new, :]) > 0',
        ([0.5, 3, 2, 1, 1],),
    ),
    "a function of the least of two truth values": ("(c: Real, x: Real) ↦ sin(min(c, x = x))", (True, -2)),
    "a partial sum of selecting zeros": (
        '(x: Tensor[J], y: Tensor[I, J]) ↦ einsum("j,ij->", x, y > 0)',
        ([inf, 1], [[0, 1], [0, 1]]),
    ),
    "an empty partial sum": ('(x: Tensor[J], y: Tensor[I]) ↦ einsum("j,i->", x, y)', ([inf, 1], [])),
    "an empty sum times what does not vary with it": (
        '(x: Tensor[S, A], y: Tensor[S], c: Real) ↦ einsum("ai,b,->ab", x, y, c)',
        (zeros((2, 0)), [inf, 1], inf),
    ),
    "sizes that differ only in case": (
        "(x: Tensor[N], y: Tensor[n], z: Tensor[rest]) ↦ (N, n, rest)",
        ([1], [], [1, 2]),
    ),
    "a batch for an untyped put": ("(x, i) ↦ put([1, 2, 3], i, x)", ([1.5, 4], [2, 0])),
    "a look-up in a table of no cells": (
        "(j: Tensor[S], i: Tensor[A], x: Tensor[A]) ↦ let t ≔ put(x, i, x) in where((j ≥ 0) · (j < A), t[j], 7)",
        ([0, 0], [], []),
    ),
    "a slice of a concat whose last row is a scatter": (
        f"(x7: Tensor[A, N], i8: Tensor[S]) ↦ concat(zeros(x7), {COUNTS} / safe({COUNTS}))[1:]",
        (ones((2, 3)), [0, 2]),
    ),
    "a one-hot that is known to be empty": ("(i: Tensor[A]) ↦ range(A − 1)[new, :] = i[:, new]", (0,)),
    "a gather from what is known to be empty": (
        "(x: Tensor[2, 3], i: Tensor[N], j: Real) ↦ where(i[:, new], x[2:][j][new, :] + x[2:][i] + [][i][:, new], 1)",
        (ones((2, 3)), [0, 0], 0),
    ),
    "a named vector that is patched and also kept": (
        "(x: Tensor[N]) ↦ let z ≔ 2 · x in (put(z, 0, 1), z, put(z, 1, 5))",
        ([1, 2, 3],),
    ),
    "two carries with one named start": (
        "(x: Tensor[N]) ↦ let z ≔ x + 1 in let u ≔ put(z, 0, 5) in "
        "fold((p, e) ↦ let (a, b) ≔ p in (put(a, e, 7), put(b, e, 9)), (u, u), x)",
        ([1, 2, 1],),
    ),
    "a vector of integers plus a remainder of sizes": (
        "(x: Tensor[N], y: Tensor[M]) ↦ put(range(N) + mod(N, M), 0, 0.5)",
        ([1, 2, 3], [1, 2]),
    ),
    "two flags that a third term cancels": (
        "(a: Tensor[N], b: Tensor[N], c: Tensor[N]) ↦ a + b + c = 0",
        ([True, True], [True, True], [-1, -2]),
    ),
    "two carries with one next value": (
        "(x: Tensor[N], p: Tensor[N]) ↦ fold(((a, b), e) ↦ let t ≔ a[p] + b + e in (t, t), (x, 2 · x), x)",
        ([1, 2, 4], [2, 0, 1]),
    ),
    "a square carry that a scan only maps, beside another": (
        "(x: Tensor[N, N]) ↦ fold(((a, b), e) ↦ (scan((h, row) ↦ 2 · row, 0, a), b + x), (x, x), x[0])",
        ([[1, 2], [3, 4]],),
    ),
    "a put beyond the end of a slice": (
        "(x: Tensor[5], i: Tensor[K], y: Tensor[K]) ↦ put(x, i, y)[:3]",
        ([0, 1, 2, 3, 4], [1, 4], [8, 9]),
    ),
    "a mapping scan that is used after its gradient": (
        "(x: Tensor[N], u: Real, c: Real) ↦ where(c, let (a, b) ≔ scan((h, e) ↦ (e · u, e · u²), (0, 0), x) in "
        "sum(a) + (∂ sum(a + b) / ∂ u) + sum(b), 0)",
        ([1, 2, 0], 2, 1),
    ),
    "an array as long as a loop's counter": (
        "(x: Tensor[N]) ↦ fold((h, k) ↦ h + sum(scan((g, e) ↦ g + e, 0, x[:k])), 0, range(N))",
        ([1, 2, 4, 8],),
    ),
    "an index below a loop's counter": (
        "(x: Tensor[N]) ↦ scan((h, k) ↦ where(k > 0, x[:k][k − 1], 5), 0, range(N))",
        ([1, 2, 4],),
    ),
    "a failing loop that two sides share": (
        f"(x: Tensor[N], a: Real, b: Real) ↦ where(a, walk(x), 1) + where(b, walk(x), 2)\n{WALK}",
        ([7, 7], 0, 0),
    ),
    "a failing loop that does not vary with the loop around it": (
        f"(x: Tensor[N], c: Tensor[M]) ↦ fold((h, e) ↦ h + where(e, walk(x), 1), 0, c)\n{WALK}",
        ([7, 7], [0, 0]),
    ),
    "a failing loop under ten conditions": (
        f"(x: Tensor[N], a: Real) ↦ {''.join(f'where(a = {k}, 1, ' for k in range(10))}walk(x){')' * 10}\n{WALK}",
        ([7, 7], 9),
    ),
    "a fold on the carry of a scan, on a side not taken": (
        "(x: Tensor[S], c: Tensor[N], y: Tensor[M]) ↦ scan((h, e) ↦ where(e, x, fold((k, d) ↦ k / 2 + h, 1, y)), x, c)",
        ([1, 2], [1, 0, 1], [3]),
    ),
    "a fold of no steps on the carry of a scan": (
        "(x: Tensor[S], c: Tensor[N], y: Tensor[M]) ↦ scan((h, e) ↦ fold((k, d) ↦ k / 2 + d, h + e, y), x, c)",
        ([1, 2], [1, 0, 1], []),
    ),
    "a second derivative where the first is 0": ("(x: Real) ↦ ∂ (∂ sin(x)² / ∂ x) / ∂ x", (0,)),
    "a mixed derivative at the exponent 0": ("(x: Real, y: Real) ↦ ∂ (∂ x^y / ∂ x) / ∂ y", (2, 0)),
    "a second derivative of a solution that is 0": (
        "(b: Tensor[2]) ↦ ∂ (∂ sum(solve([[2, 1], [0, 4]], b)²) / ∂ b)[0] / ∂ b",
        ([0, 0],),
    ),
    "a gradient through the variable of the one around it": ("(x: Real) ↦ let u ≔ x² in ∂ (∂ u^3 / ∂ x) / ∂ u", (3,)),
    "a table inside a stretch of a concatenation": (
        '(u: Tensor[P], y: Tensor[2, A]) ↦ ∂ einsum("ab,ab->", concat(most("iab->ab", '
        "reshape(u[0:4 · A], 2, 2, A)[:, :, :A − 1]), mod(range(A − 1) · 3, A))[1:], y[:, :A − 1])² / ∂ u",
        (np.arange(14.0), ones((2, 3))),
    ),
    "two untyped vectors joined": ("(x, y) ↦ concat(x, y)", ([1, 2], [3])),
    "an untyped scalar joined to a vector": ("(x, y) ↦ concat(x, y)", (1, [2, 3])),
    "a step along the gradient of an empty stretch": (
        '(w: Tensor[N], y: Tensor[A, S]) ↦ w − ∂ einsum("ab,ab->", '
        "solve(range(A)[:, new] = range(A)[new, :], reshape(w[:A · S], A, S)), y) / ∂ w",
        ([1, 2], [[], []]),
    ),
    "an inner loop on the carry of a loop that is run twice, once under a test": (
        '(u: Tensor[N]) ↦ grad(einsum("a->", '
        "fold((h, e) ↦ fixed(converge(k ↦ k / 2 + h, sign(h), 0.3)), u, range(3))) · u[0], u)",
        ([1, 2],),
    ),
    "a carry as long as an outer loop's counter": (
        '(x: Tensor[N]) ↦ fold((h, k) ↦ h / 2 + einsum("i->", fold((g, e) ↦ g · e + 1, x[:k], x)), 0, range(N))',
        ([1, 2, 4, 3],),
    ),
    "a batch put into an empty table, on a side not taken": (
        "(x: Tensor[N, A], c: Tensor[N, A], i: Tensor[S], j: Tensor[S], y: Tensor[S], m: Tensor[N, N]) ↦ "
        'einsum("ib,ia->ab", m, where(c, put(x, i, j, y), 1))',
        (ones((3, 0)), ones((3, 0)), [1, 2], [0, 0], [5, 6], ones((3, 3))),
    ),
    "two results": ("(x: Tensor[A, N], y: Tensor[A]) ↦ (x, y)", ([[1, 2]], [3])),
    "an untyped entry joined to a vector and met by a batch": (
        "(i, x: Tensor[A], y) ↦ concat(y, x)[i] + y",
        ([2, 0, 1], [5, 6], 3),
    ),
    "an untyped scalar in one entry and in a vector": (
        "(c: Real, x: Tensor[N], y, w) ↦ (concat(where(c, 7, y), max(y, x)), w + x)",
        (0, [0, 5], 3, [1, 2]),
    ),
    "a carry's next value starts an inner loop": (
        "(x: Tensor[N], c: Real, w: Real) ↦ fold(((g, h), e) ↦ (fold((k, d) ↦ c, c, x), c), (w, w), x)",
        ([1, 2], 3, 0.5),
    ),
    "a masked product with infinity in a loop": (
        '(x: Tensor[T, A, S]) ↦ fold((h, e) ↦ einsum("ia,ib->ab", range(A)[:, new]² = range(A)[new, :]², e), 0, x)',
        ([[[1], [2]], [[np.inf], [3]]],),
    ),
    "a scatter of both signs against infinity": (
        '(q: Tensor[S], i: Tensor[N], d: Tensor[N]) ↦ dot(q, einsum("is,i->s", marked(range(S), i), d))',
        ([-np.inf, 1], [0, 0], [2, -1]),
    ),
    "a gather from a sliced concat": (
        '(x: Tensor[3], y: Tensor[A, 3], i: Tensor[A]) ↦ einsum("ai,ai->a", concat(x, y)[:A], marked(range(3), i))',
        ([1, 2, 3], ones((3, 3)), [0, 0, 1]),
    ),
    "a put in a shifted concat": (
        "(i: Tensor[S], x: Tensor[A, A], y: Tensor[A]) ↦ concat(put(x, i, i, i), y)[1:]",
        ([0, 0, 1], [[2, 0], [1.5, 4]], [5, 6]),
    ),
    "a gather from a shifted concat": (
        "(i: Tensor[S], x: Tensor[S, A], y: Tensor[A]) ↦ "
        'most("sa->s", where(i[:, new] = range(A)[new, :], concat(x, y)[1:], −∞))',
        ([2, 0], [[1, 2, 3], [4, 5, 6]], [7, 8, 9]),
    ),
    "a gather from a scatter in a shifted concat": (
        '(x: Tensor[S], i: Tensor[S], y: Tensor[A]) ↦ einsum("ia,i->a", range(A − 1)[new, :] = i[:, new], '
        'concat(einsum("ia,i->a", range(S)[new, :] = i[:, new], x) / '
        'max(einsum("ia->a", range(S)[new, :] = i[:, new]), 1), 5)[1:])',
        ([-2, 1.5, 1.5], [2, 0, 0], [0, 0]),
    ),
    "a gather from an empty mean by cell": (
        "(i: Tensor[S], x: Tensor[S], j: Tensor[N]) ↦ "
        "let hs ≔ range(S)[new, :] = i[:, new] in let hn ≔ range(N)[new, :] = x[:, new] in "
        'let mean ≔ einsum("ia,ib,i->ab", hs, hn, x) / safe(einsum("ia,ib->ab", hs, hn)) in '
        'most("ji->", where(range(S)[:, new] = j[new, :], mean, −∞))',
        ([0], [0], []),
    ),
    "a gather from an empty axis": (
        '(i: Tensor[S], x: Tensor[N, S, A]) ↦ einsum("ji,ija->a", i[:, new] = range(N)[new, :], x)',
        ([1, 0], zeros((0, 2, 2))),
    ),
    "a gather from an empty slice": (
        '(i: Tensor[A], x: Tensor[A]) ↦ einsum("ia,i->a", range(A − 1)[:, new] = i[new, :], x[1:])',
        ([-1], [0]),
    ),
    "a guarded index into an empty scan": (
        "(j: Tensor[N, A], x: Tensor[A], k: Real) ↦ let t ≔ scan((h, e, d) ↦ h + e, 3, x[:k], range(k)) in "
        'where((j ≥ 0) · (j < k), t[j], einsum("ia->a", marked(range(N), x))[:, new])',
        (zeros((3, 2)), [0, 1], 0),
    ),
    "an index into nothing on a side with no entries": (
        "(c: Tensor[N, A], x: Tensor[A, N, A], i: Tensor[N], j: Tensor[A, N]) ↦ "
        'where(c[:, new, :], einsum("cba,bac->abc", i[new, new, :] = j[:, :, new], x[i]), 1)',
        (zeros((2, 0)), zeros((0, 2, 0)), [0, 0], zeros((0, 2))),
    ),
    "a put of no values": (
        "(x: Tensor[A], i: Tensor[N, 2], y: Tensor[N, 2], c: Tensor[N]) ↦ "
        'most("i->", put(x, i, einsum("a,ab->ab", c = 0, y)))',
        ([0, 1], zeros((0, 2)), zeros((0, 2)), []),
    ),
    "the least of an empty scatter": (
        "(i: Tensor[S], x: Tensor[S], y: Tensor[A]) ↦ let ids ≔ range(A − 1) + 1 in "
        'least("ab->a", einsum("ia,ib,i->ab", i[:, new] = range(S)[new, :], i[:, new] = ids[new, :], x))',
        ([1, 1], [3, 0], [3]),
    ),
}


@pytest.mark.usefixtures("bounds_checked")
@pytest.mark.parametrize("name", FOUND)
def test_agrees_with_the_oracle(compiled, name):
    definition, arguments = FOUND[name]
    source = f"{PRELUDE}fn f{definition}"
    np.testing.assert_equal(compiled(source).Program.f(*arguments), Oracle(source).call("f", *arguments))


@pytest.mark.parametrize("loop", ["scan((s, e) ↦ x[s], 0, x)[2]", "converge(s ↦ x[s], 0, 0)"])
def test_a_loop_still_fails_on_a_side_that_is_taken(compiled, loop):
    owner = compiled(f"fn f(x: Tensor[N], a: Real) ↦ where(a, {loop}, 9)").Program
    assert (owner.f([1, 2, 2], 1), owner.f([1, 7, 0], 0)) == (2, 9)
    with pytest.raises(ValueError, match="out of range"):
        owner.f([1, 7, 0], 1)


@pytest.mark.parametrize(
    "side",
    ["x[:, i]", "x[0][i][new, :]", "put(x, i, 0, 5)", "fold((h, j) ↦ h + x[j, j], 0, i)", 'einsum("ab->ba", x[i])'],
)
def test_a_bad_index_that_reaches_a_row_taken_is_refused(compiled, side):
    owner = compiled(f"fn f(x: Tensor[N, N], i: Tensor[N], c: Tensor[N]) ↦ where(c[:, new], {side}, x)").Program
    assert owner.f(ones((2, 2)), [0, 9], [0, 0]).tolist() == [[1, 1], [1, 1]]
    with pytest.raises(ValueError, match="index|got 9"):
        owner.f(ones((2, 2)), [0, 9], [1, 0])


def test_a_loop_over_no_cells_leaves_a_bad_index_to_the_check_that_follows(compiled):
    text = "fn f(i: Real, x: Tensor[N]) ↦ converge(h ↦ h / 2 + (i = range(N)), 0, 0.3) · x[i]"
    with pytest.raises(ValueError, match="`i` must not index an empty axis"):
        compiled(text).Program.f(1, [])


def test_a_bad_index_in_a_column_not_taken_is_let_be(compiled):
    owner = compiled("fn f(x: Tensor[N, N], i: Tensor[N], c: Tensor[N]) ↦ where(c[new, :], x[:, i], 7)").Program
    assert owner.f([[1, 2], [3, 4]], [1, 9], [1, 0]).tolist() == [[2, 7], [4, 7]]


@pytest.mark.parametrize(
    ("body", "ambiguous", "plain"),
    [
        ("(x, v) ↦ (concat(x, v), v − x)", (5, [1, 2]), [(5, 1), ([5, 6], [1, 2])]),
        ("(v, x) ↦ (concat(v, 2 · x), v − x)", ([1, 2], 5), [([1], [5]), ([1, 2], [5, 6])]),
        ("(x, v, y: Tensor[N]) ↦ x − concat(x, v)[:N]", (5, [1, 2], [0, 0, 0]), [(5, 1, [0, 0]), (5, [1, 2], [0])]),
        ("(x, v, y: Tensor[N]) ↦ (concat(y[x], 1), v · x)", (1, [1, 2], [3, 4]), [([1, 0], 2, [3, 4])]),
    ],
)
def test_a_number_is_not_repeated_in_a_concat_for_want_of_a_type(compiled, body, ambiguous, plain):
    owner = compiled(f"fn f{body}").Program
    with pytest.raises(ValueError, match="`x` may be one entry of a `concat`"):
        owner.f(*(np.array(x, float) if np.ndim(x) else x for x in ambiguous))
    for arguments in plain:
        np.testing.assert_equal(owner.f(*arguments), Oracle(f"fn f{body}").call("f", *arguments))


def test_a_number_is_not_repeated_in_a_concat_to_match_a_weight(compiled):
    model = compiled("model M(n) : Learner { weight w : Tensor[n] from 1  def f(x, v) ≔ (concat(x, v), w · x) }").M(2)
    assert model.f(5, 3)[0].tolist() == [5, 3]
    assert model.f(5, np.array([3.0, 4.0]))[0].tolist() == [5, 3, 4]


@pytest.mark.parametrize(("kind", "joined"), [("Real", [5, 1, 2]), ("Tensor[N]", [5, 5, 1, 2])])
def test_a_type_says_whether_a_number_is_one_entry_of_a_concat(compiled, kind, joined):
    assert compiled(f"fn f(x: {kind}, v: Tensor[N]) ↦ (concat(x, v), v − x)").Program.f(5, [1, 2])[0].tolist() == joined


def test_a_model_s_scalar_stays_one_entry_of_a_concat():
    members = "weight w : Tensor[n] from 1  def fade { w ≔ g · w }  def longer ≔ concat(w, g)"
    assert compile_text(f"model M(n, g) : Learner {{ {members} }}", "numpy").M(2, 5).longer().tolist() == [1, 1, 5]


@pytest.mark.parametrize("param", ["rw", "rw: Tensor[T]"])
@pytest.mark.parametrize("other", ["", "def fade { w ≔ g · w }"])
def test_a_model_s_parameter_does_not_fix_the_length_of_a_batch(param, other):
    members = f"weight w : Tensor[n] from 0  def value({param}) ≔ sum(rw · g^range(rows(rw)))  {other}"
    model = compile_text(f"{PRELUDE}model M(n, g ≔ 0.5) : Learner {{ {members} }}", "numpy").M(3)
    assert model.value([1, 2]) == 2


def test_a_default_may_be_a_table_of_no_cells():
    assert compile_text("fn f(x: Tensor[N, M] ≔ [[]]) ↦ (N, M)", "numpy").Program.f() == (1, 0)


def test_a_scalar_parameter_of_a_model_stays_one_as_an_index_and_a_start():
    text = """model M(k) : Learner {
      weight q : Tensor[3, 2] from 0
      def set(x: Tensor[2]) { q ≔ put(q, k, scan((h, e) ↦ e, k, x)) }
    }"""
    model = compile_text(text, "numpy").M(1)
    model.set([4, 5])
    assert model.q.tolist() == [[0, 0], [4, 5], [0, 0]]

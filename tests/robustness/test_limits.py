"""Past a limit the compiler refuses quickly; below it, the output grows in step with the source."""

import resource
import subprocess
import sys

import numpy as np
import pytest

from hbc import limits
from hbc.compiler import generate
from hbc.syntax import parse_text


def chain(count, step):
    """Definitions that each use the one before, which `step` calls `{0}`."""
    links = [f"def d{k}(x) ≔ {step.format(f'd{k - 1}', k)}\n" for k in range(1, count + 1)]
    return f"def d0(x) ≔ x\n{''.join(links)}fn f(x: Tensor[N]) ↦ d{count}(x)\n"


def nested(count, before, after):
    return f"fn f(x: Tensor[N]) ↦ {before * count}x{after * count}\n"


def doubling(count, first, step):
    return "".join(f"def d{k} ≔ {step.format(f'd{k - 1}') if k else first}\n" for k in range(count + 1))


TOO_MUCH = {
    "bytes": "-- " + "x" * limits.SOURCE_BYTES,
    "negations": nested(100_000, "−", ""),
    "brackets": nested(100_000, "[", "]"),
    "calls": nested(50_000, "abs(", ")"),
    "lets": nested(20_000, "let x ≔ x in ", ""),
    "terms": nested(100_000, "", "+x"),
    "inlining": chain(60, "{0}({0}(x + {1}))"),
    "tuples": doubling(60, "1", "({0}, {0})") + "fn f ↦ d60",
    "axes": doubling(60, "1", "[{0}, {0}]") + "fn f ↦ d60",
    "loops": nested(limits.LOOP_NESTING + 1, "fold((c, e) ↦ c + ", ", 0, x)"),
}
GROWING = {
    "a chain": "{0}(x) · 0.5 + {1}",
    "each uses the last twice": "max({0}(x), {0}(x) · 0.5 − {1})",
    "sums": 'let y ≔ {0}(x) in y / einsum("i->", y · y) + 1',
    "conditions": "let y ≔ {0}(x) in where(y[0] > {1}, y − 1, y + 2)",
    "gathers": "let y ≔ {0}(x) in y + y[mod(range(rows(y)) + {1}, rows(y))] / 8",
    "puts": "let y ≔ {0}(x) in put(y, mod({1}, rows(y)), y[0] + 1)",
    "shifts": "let y ≔ {0}(x) in concat(y[1:], y[0] + {1})",
}


def _capped():
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize("what", TOO_MUCH)
def test_too_much_is_refused_under_a_cap_on_memory_and_time(tmp_path, what):
    (tmp_path / "Big.hb").write_text(TOO_MUCH[what], encoding="utf-8")
    command = [sys.executable, "-m", "hbc", "compile", "Big.hb"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", preexec_fn=_capped)
    assert done.returncode == 1 and "error E003" in done.stderr and len(done.stderr) < 1000, done.stderr[-1000:]


def _size(source, backend):
    return len(generate(parse_text(source, "Long.hb"), backend))


def test_the_output_for_a_thousand_definitions_is_ten_times_that_for_a_hundred(backend):
    none, hundred, thousand = (_size(chain(count, GROWING["a chain"]), backend) for count in (0, 100, 1000))
    assert 5 < (thousand - none) / (hundred - none) < 15


@pytest.mark.parametrize("step", GROWING)
def test_forty_nested_definitions_cost_twice_what_twenty_do(step, backend):
    none, twenty, forty = (_size(chain(count, GROWING[step]), backend) for count in (0, 20, 40))
    assert forty - none < 3 * (twenty - none)


def test_forty_nested_definitions_give_the_right_value(compiled):
    x = expected = np.array([-100.0, 0.0, 3.0])
    for k in range(1, 41):
        expected = np.maximum(expected, expected * 0.5 - k)
    assert compiled(chain(40, GROWING["each uses the last twice"])).Program.f(x).tolist() == expected.tolist()


@pytest.mark.parametrize("sizes", [(2**31, 2**31), (10**6, 10**6), (2**31 + 1, 1), (1e300, 2), (np.inf, 1)])
def test_a_model_too_large_for_memory_is_refused(shipped, sizes):
    with pytest.raises(ValueError, match="does not fit in this machine's memory|must be a whole number"):
        shipped("QTable")(*sizes)


def test_a_result_too_large_for_memory_is_refused(compiled):
    owner = compiled("fn f(n: Real) ↦ range(n)[:, new, new, new] + zeros(range(n)[new, :, new, new]) + 0").Program
    assert owner.f(2).shape == (2, 2, 1, 1)
    with pytest.raises((ValueError, MemoryError)):
        owner.f(2**20)

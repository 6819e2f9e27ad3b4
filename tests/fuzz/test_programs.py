"""A quick, repeatable share of the random programs. long_run.py runs many more."""

from collections import Counter
from itertools import count

import judging
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from long_run import seeded, seeded_gradient
from programs import program


@st.composite
def programs(draw):
    return program(lambda count: draw(st.integers(0, count - 1)))


def failures(seeds, backends, tally=None):
    cases = [seeded(seed, backends) for seed in seeds]
    found = zip(seeds, cases, judging.faults(cases, backends, tally))
    return [f"seed {seed}: {case.report(fault)}" for seed, case, fault in found if fault]


@settings(max_examples=100, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(programs())
def test_a_random_program_agrees_with_the_oracle(case):
    (fault,) = judging.faults([case], ["numpy"])
    assert fault is None, case.report(fault)


def test_seeded_programs_agree_with_the_oracle_and_few_calls_are_left_open():
    tally = Counter()
    assert failures(range(200), ["numpy"], tally) == []
    assert tally["agreed"] > 0.85 * tally.total() and tally["both refused"] > 10


@pytest.mark.optimised
@pytest.mark.usefixtures("bounds_checked")
def test_seeded_programs_agree_on_both_back_ends():
    assert failures(range(200, 216), ["numpy", "numba"]) == []


@pytest.mark.parametrize(("seeds", "backends"), [(range(60), ["numpy"]), (range(60, 70), ["numpy", "llvm"])])
def test_seeded_gradients_agree_with_the_oracle_and_with_its_finite_differences(seeds, backends):
    cases, tally = list(map(seeded_gradient, seeds)), Counter()
    assert [case.report(fault) for case, fault in zip(cases, judging.faults(cases, backends, tally)) if fault] == []
    assert tally[judging.DIFFERENCED] > 0.7 * len(cases)


def test_a_planted_fault_is_found(monkeypatch):
    generate = judging.generate
    monkeypatch.setattr(judging, "generate", lambda *given: generate(*given).replace("np.maximum", "np.minimum"))
    assert any("wrong value" in failure for failure in failures(range(40), ["numpy"]))


def test_back_ends_that_draw_differently_are_found(monkeypatch):
    backends = ["numpy", "llvm"]
    cases = (seeded(seed, backends) for seed in range(200, 400))
    cases = [case for case in cases if any(method.draws for method in case.methods)][:3]
    assert judging.faults(cases, backends) == [None] * 3
    made = judging.Trial.__init__

    def out_of_step(trial, *given):
        made(trial, *given)
        trial.target._store.stream += next(turns) % 2

    turns = count()
    monkeypatch.setattr(judging.Trial, "__init__", out_of_step)
    assert "the back ends draw differently" in [fault.kind for fault in judging.faults(cases, backends) if fault]

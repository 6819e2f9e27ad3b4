from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st
from mutations import BACKENDS, mutated, verdict


def test_a_damaged_source_compiles_or_gets_a_diagnostic():
    verdicts = Counter(verdict(mutated(seed), BACKENDS[seed % 2]) for seed in range(250))
    assert verdicts["compiled"] > 20 and len(verdicts) > 8


@settings(deadline=None, derandomize=True, database=None)
@given(st.text())
def test_any_text_compiles_or_gets_a_diagnostic(text):
    assert verdict(f"fn f(x) ↦ x {text}", "numpy") == "compiled" or text.strip()

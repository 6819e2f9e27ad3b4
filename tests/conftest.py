"""What every test shares: a private cache, a verified graph, the two back ends, and ways to compile."""

import gc
import os
import signal
import tempfile
from functools import cache, partial

import pytest
from compiling import compile_text, shipped_class

from hbc.targets.native import Effort, Native
from hbc.training.running import threads

BACKENDS = ("numpy", "numba")
_unoptimised = cache(partial(Native, effort=Effort.NONE))


def pytest_addoption(parser):
    parser.addoption("--optimised", action="store_true", help="Treat every test as if it were marked `optimised`.")
    parser.addoption("--refresh", action="store_true", help="Write the golden files anew.")


def pytest_configure(config):
    config.addinivalue_line("markers", "optimised: compile native code with the optimiser, as for a user")
    # Compilers make many small objects, which the collector would otherwise walk again and again.
    gc.set_threshold(100_000)
    # A shell starts a job in the background with Ctrl-C ignored, and Python then leaves it so.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.setdefault("HBC_VERIFY", "1")
    # The workers of pytest-xdist start later and inherit the variable, so only the first process owns the folder.
    if "HBC_CACHE" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="hbc-tests-", ignore_cleanup_errors=True)
        os.environ["HBC_CACHE"] = folder.name
        config.add_cleanup(folder.cleanup)


@pytest.fixture(autouse=True)
def optimisation(request, monkeypatch):
    """LLVM's optimiser takes far longer than most tests' runs, so only the tests that are marked get it."""
    if not (request.config.getoption("optimised") or request.node.get_closest_marker("optimised")):
        monkeypatch.setenv("NUMBA_OPT", "1")  # At 0, Numba cannot cache a kernel that calls another.
        monkeypatch.setattr(threads, "_compiled", _unoptimised)


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture
def compiled(backend):
    """Compiles source text on each back end: `compiled("fn f(x) ↦ x").Program.f(1)`."""
    return lambda text, name="Program": compile_text(text, backend, name)


@pytest.fixture
def shipped(backend):
    """Gives a shipped class on each back end: `shipped("QTable")(48, 4)`."""
    return lambda name: shipped_class(name, backend)


@pytest.fixture
def bounds_checked(monkeypatch, tmp_path):
    """Numba's bounds checks, for the kernels that a test is the first to compile."""
    # Numba reads the variable before each compilation, but does not key its cache on it.
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    monkeypatch.setenv("HBC_CACHE", str(tmp_path / "checked"))

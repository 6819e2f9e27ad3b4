"""Ctrl-C leaves all of an update or none of it, and threads share an instance as the manual says."""

import copy
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pytest
from compiling import compile_text, shipped_class

import hbc

pytestmark = pytest.mark.optimised

SOURCE = """model M(n) : Learner {
  weight v : Tensor[n] from 0
  weight u : Tensor[n] from 5
  weight calls : Real from 0

  def tally(s: Tensor[T]) {
    v ≔ fold((w, i) ↦ put(w, i, w[i] + 1), v, s)
    calls ≔ calls + 1
  }
  def shift { v ≔ v + range(n) + v[0] + 1 }
  def toss { calls ≔ 1 + draw([1, 1]) }
  def swap {
    let before ≔ u
    u ≔ v + 1
    v ≔ before
  }
  def either(i: Real) {
    let heads ≔ uniform() < 0.5
    v ≔ where(heads, put(v, i, v[i] + u[i]), v)
    u ≔ where(heads, u, put(u, i, 2 · u[i]))
  }
  def settle(g: Real, tolerance: Real) {
    v ≔ converge(x ↦ g · x + 1, v, tolerance)
    calls ≔ calls + 1
  }
}"""


def state(model):
    return {name: np.asarray(value).tolist() for name, value in model._state().items()}


def interrupted(model, call, line):
    """Makes a call, with Ctrl-C before that many lines of the model's code. Gives how many lines ran, if it came."""
    lines = 0

    def trace(frame, event, _):
        nonlocal lines
        if event == "line" and (lines := lines + 1) == line:
            signal.raise_signal(signal.SIGINT)
        return trace if frame.f_globals["__name__"] == type(model).__module__ else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        call(model)
    except KeyboardInterrupt:
        return lines
    finally:
        sys.settrace(before)
    assert lines < line, "the interrupt was lost"
    return None


def check_every_line(model, call):
    whole, handler = copy.copy(model), signal.getsignal(signal.SIGINT)
    call(whole)
    assert state(whole) != state(model)
    for line in count(1):
        twin = copy.copy(model)
        came = interrupted(twin, call, line)
        assert state(twin) in (state(model), state(whole)) and signal.getsignal(signal.SIGINT) is handler
        if not came:
            return


@pytest.mark.parametrize("size", [3, 300])
@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.tally([0, 2, 0]),
        lambda m: m.shift(),
        lambda m: m.toss(),
        lambda m: m.swap(),
        lambda m: m.either(1),
        lambda m: m.settle(0.1, 0.1),
    ],
)
def test_an_interrupted_update_is_whole_or_nothing(size, call):
    check_every_line(compile_text(SOURCE, "numpy").M(size, rng=0), call)


def test_an_interrupted_update_does_not_store_a_reshaped_weight_again():
    source = """model M(n) : Learner {
      weight v : Tensor[2 · n] from 1
      weight m : Tensor[2, n] from 0
      weight u : Tensor[3] from 0
      def shift { m ≔ reshape(v, 2, n)  v ≔ v + 1  u ≔ u + 1 }
    }"""
    check_every_line(compile_text(source, "numpy").M(40), lambda model: model.shift())


def test_an_interrupted_native_update_moves_the_random_stream_with_its_weights():
    check_every_line(compile_text(SOURCE, "llvm").M(3, rng=0), lambda m: m.toss())


def test_an_update_that_computes_before_it_writes_leaves_the_signal_handler_alone(monkeypatch):
    module = compile_text(SOURCE, "numpy")
    monkeypatch.setattr(module, "_hold", None)
    model = module.M(3)
    model.swap()
    assert model.v.tolist() == [5, 5, 5] and model.u.tolist() == [1, 1, 1]


def test_an_interrupted_update_keeps_a_trace_with_its_values():
    learner = shipped_class("TDLambda", "numpy")(1000)
    learner.train(0, 1.0, 1, 0, 0)
    check_every_line(learner, lambda model: model.train(1, 1.0, 2, 0, 0))


@pytest.mark.parametrize("size", [3, 300])
def test_a_long_converge_stops_at_once(size):
    model = compile_text(SOURCE, "numpy").M(size)
    assert interrupted(model, lambda m: m.settle(1, 0.1), 200) < 300
    assert not model.v.any() and model.calls == 0


def test_an_update_runs_off_the_main_thread():
    model = compile_text(SOURCE, "numpy").M(3)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(model.tally, [0, 2, 0]).result()
    assert model.v.tolist() == [2, 0, 1]


def test_threads_may_ask_one_instance_at_once(shipped):
    learner = shipped("QTable")(50, 4)
    learner.q = np.random.default_rng(0).normal(size=(50, 4))
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: learner.worth(), range(400)))
    assert (np.array(answers) == learner.q.max(axis=1)).all()


# The values swing between 0 and 1 for ever. With g = 0.5 they settle.
SWINGING = """model Swinging(n ≔ 3) : Learner {
  weight v : Tensor[n] from 0
  weight calls : Real from 0

  def train(g: Real ≔ −1) {
    calls ≔ calls + 1
    v ≔ converge(x ↦ 1 + g · x, v, 0.001)
  }
}"""
NESTED = SWINGING.replace("1 + g · x", "fold((y, i) ↦ 1 + g · y, x, range(100001))")
# This one runs on the weight itself.
PATCHING = SWINGING.replace("1 + g · x", "put(x, 0, 1 + g · fold((y, i) ↦ y + 1e-12 · sin(y), x[0], range(100001)))")


def seconds_to_stop(call):
    """Ctrl-C comes from another process, since native code may keep this one's threads from running."""
    delay = 0.3
    with subprocess.Popen(["sh", "-c", f"sleep {delay}; kill -INT {os.getpid()}"]) as sender:
        began = time.monotonic()
        try:
            with pytest.raises(KeyboardInterrupt):
                call()
        finally:
            sender.kill()
    return time.monotonic() - began - delay


@pytest.mark.parametrize("backend", ["numba", "llvm"])
@pytest.mark.parametrize(
    ("source", "size"), [(SWINGING, 30_000), (SWINGING, 3_000_000), (NESTED, 3), (PATCHING, 3)], ids=range(4)
)
def test_a_long_native_converge_stops_within_a_second(backend, source, size):
    model = compile_text(source, backend).Swinging(size)
    model.train(0.5)
    before = model.v.copy()
    assert seconds_to_stop(model.train) < 1
    assert (model.v == before).all() and model.calls == 1


@pytest.mark.parametrize(("source", "size"), [(SWINGING, 30_000), (SWINGING, 3_000_000), (NESTED, 3)], ids=range(3))
def test_a_long_converge_in_training_stops_within_a_second(source, size):
    def train(g):
        hbc.train(compile_text(source, "numpy"), "Walk", steps=1, params={"n": size, "g": g})

    train(0.5)
    others = set(threading.enumerate())
    assert seconds_to_stop(lambda: train(-1)) < 1
    for thread in set(threading.enumerate()) - others:
        thread.join(0.5)
        assert not thread.is_alive()

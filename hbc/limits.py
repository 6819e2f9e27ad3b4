"""What the compiler refuses to go past, and the stack that it needs to get there."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import wraps
from typing import ParamSpec, TypeVar

SOURCE_BYTES = 1_000_000
NESTING = 500
INLINED_TERMS = 100_000
LOOP_NESTING = 6
RANK = 8
EINSUM_AXES = 12
ERRORS = 100
CONVERGE_STEPS = 1_000_000

_STACK_BYTES = 240 * 2**20
_FRAMES = 400_000
_running = threading.RLock()
_inside = threading.local()

P = ParamSpec("P")
R = TypeVar("R")


def deep(function: Callable[P, R]) -> Callable[P, R]:
    """Runs a recursive stage on a thread whose stack holds the longest chain of definitions that the limits allow."""

    @wraps(function)
    def on_deep_stack(*args: P.args, **kwargs: P.kwargs) -> R:
        if getattr(_inside, "deep", False):
            return function(*args, **kwargs)
        outcome: Future[R] = Future()

        def run() -> None:
            _inside.deep = True
            try:
                outcome.set_result(function(*args, **kwargs))
            except BaseException as failure:
                outcome.set_exception(failure)

        with _running:
            frames, stack = sys.getrecursionlimit(), threading.stack_size(_STACK_BYTES)
            sys.setrecursionlimit(_FRAMES)
            try:
                threading.Thread(target=run, daemon=True).start()
                threading.stack_size(stack)
                return outcome.result()
            finally:
                sys.setrecursionlimit(frames)

    return on_deep_stack

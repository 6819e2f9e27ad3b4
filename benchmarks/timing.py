"""Times contenders side by side: in turns, warm, keeping each one's best round."""

import time
from typing import NamedTuple

BACKENDS = ("numpy", "numba")


class Row(NamedTuple):
    work: str
    interface: str
    seconds: float
    peer: str
    peer_seconds: float


def race(contenders, rounds=7, span=0.012):
    """Seconds a call for each named function."""
    repeats = {}
    for name, call in contenders.items():
        call()
        repeats[name] = max(1, int(span / max(_time(call, 1), 1e-6)))
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, call in contenders.items():
            best[name] = min(best[name], _time(call, repeats[name]))
    return best


def _time(call, repeats):
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    return (time.perf_counter() - start) / repeats


def compared(work, interface, ours, peers, numpy_peers=None, **options):
    """A row for each back end. Numba meets the fastest peer, and NumPy the fastest of `numpy_peers`."""
    seconds = race(ours | peers, **options)
    for backend in ours:
        peer = min(numpy_peers if numpy_peers and backend == "numpy" else peers, key=seconds.get)
        yield Row(work, f"{interface}, {backend}", seconds[backend], peer, seconds[peer])

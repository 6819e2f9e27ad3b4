"""Compares many seeded programs with the oracle: `PYTHONPATH=tests python tests/fuzz/long_run.py --count 100000`."""

import random
import time
from collections import Counter

import click
from judging import faults
from programs import program
from shrinking import shrink

_PACKED = 20


def seeded(seed, backends):
    return program(random.Random(seed).randrange, draws=len(backends) > 1)


def report(seed, failing, fault, backends):
    shrink(failing, lambda smaller: (found := faults([smaller], backends)[0]) and found.kind == fault.kind)
    fault = faults([failing], backends)[0] or fault
    print(f"## seed {seed}: {fault.kind}\n{failing.text()}{fault.detail}\n", flush=True)


@click.command()
@click.option("--first", default=0, help="The first seed.")
@click.option("--count", default=1000, help="How many programs.")
@click.option("--numba", is_flag=True, help="Run both back ends. Set NUMBA_BOUNDSCHECK=1 and a separate HBC_CACHE.")
@click.option("--shown", default=3, help="How many faults of each kind to shrink and print.")
@click.option("--minutes", default=float("inf"), help="Stop after this long.")
def main(first, count, numba, shown, minutes):
    backends = ("numpy", "numba") if numba else ("numpy",)
    calls, kinds, done, end = Counter(), Counter(), 0, time.monotonic() + 60 * minutes
    while done < count and time.monotonic() < end:
        seeds = range(first + done, first + min(count, done + _PACKED))
        programs = [seeded(seed, backends) for seed in seeds]
        for seed, failing, fault in zip(seeds, programs, faults(programs, backends, calls)):
            if fault:
                kinds[fault.kind] += 1
                if kinds[fault.kind] <= shown:
                    report(seed, failing, fault, backends)
        done += len(seeds)
    print(f"{done} programs from seed {first}; calls: {dict(calls)}; faults: {dict(kinds)}")
    raise SystemExit(bool(kinds))


if __name__ == "__main__":
    main()

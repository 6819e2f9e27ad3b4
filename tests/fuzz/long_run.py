"""Compares many seeded programs with the oracle: `PYTHONPATH=tests python tests/fuzz/long_run.py --count 100000`."""

import gc
import random
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path

import click
from judging import faults
from ledger import Ledger
from pair_judging import pair_fault
from pairs import pair
from programs import gradient_program, program
from shrinking import shrink, shrink_pair

from hbc.targets import native

_PACKED = 50
_SECONDS_BETWEEN_TOTALS = 60
_SECONDS_TO_SHRINK = 120


def seeded(seed, backends):
    return program(random.Random(seed).randrange, draws=len(backends) > 1)


def seeded_gradient(seed):
    return gradient_program(random.Random(seed).randrange)


def seeded_pair(seed):
    return pair(random.Random(seed).randrange)


def pair_faults(cases, tally=None):
    return [pair_fault(case, tally) for case in cases]


def shrunk(case, fault, judge, shrinker):
    """The report of the smallest case that was found in time."""
    end = time.monotonic() + _SECONDS_TO_SHRINK

    def still_fails(smaller):
        return time.monotonic() < end and (found := judge([smaller])[0]) and found.kind == fault.kind

    shrinker(case, still_fails)
    return case.report(judge([case])[0] or fault)


def skip_the_optimiser():
    compiled = native._cached_object_code
    native._cached_object_code = lambda text, _, unrolls: compiled(text, native.Effort.NONE, unrolls)


def packs(seeds, size):
    """A pack's seeds do not depend on where a run starts."""
    return [list(pack) for _, pack in groupby(seeds, lambda seed: seed // size)]


@click.command()
@click.option("--first", default=0, help="The first seed.")
@click.option("--count", default=1000, help="How many programs or pairs.")
@click.option("--pairs", is_flag=True, help="Train learners on environments, in place of calling programs.")
@click.option("--gradients", is_flag=True, help="Call only programs that are gradients.")
@click.option(
    "--backend",
    "backends",
    multiple=True,
    default=["numpy"],
    help="A back end for the programs. With several, programs also draw. For numba, set NUMBA_BOUNDSCHECK=1 and a "
    "separate HBC_CACHE.",
)
@click.option("--one-in", default=1, help="Only one program in so many meets the back ends after the first.")
@click.option("--optimised/--unoptimised", default=True, help="Whether LLVM optimises, which takes much of the time.")
@click.option(
    "--log",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A file that keeps what is done, so that a run resumes. Runs may share one, even at the same time.",
)
@click.option("--shown", default=3, help="How many faults of each kind to print in full.")
@click.option("--shrink/--no-shrink", "shrinks", default=True, help="Whether to cut those down first.")
@click.option("--minutes", default=float("inf"), help="Stop after this long.")
def main(first, count, pairs, gradients, backends, one_in, optimised, log, shown, shrinks, minutes):
    ledger, kinds = Ledger(log), Counter()
    what = "pairs" if pairs else "gradients" if gradients else "programs"
    done = ledger.seeds(what)
    start = printed = time.monotonic()
    # The compiler's graphs are many small objects, which the collector would otherwise walk again and again.
    gc.set_threshold(1_000_000)
    if not optimised:
        skip_the_optimiser()
    with suppress(KeyboardInterrupt):
        for seeds in packs((seed for seed in range(first, first + count) if seed not in done), 1 if pairs else _PACKED):
            if pairs:
                targets, make, judge, shrinker = ["llvm"], seeded_pair, pair_faults, shrink_pair
            else:
                shrinker = shrink
                targets = backends[:1] if seeds[0] // _PACKED % one_in else backends
                make = seeded_gradient if gradients else partial(seeded, backends=targets)
                judge = partial(faults, backends=targets)
            tally, found, began = Counter(), [], time.process_time()
            cases = [make(seed) for seed in seeds]
            for seed, case, fault in zip(seeds, cases, judge(cases, tally=tally)):
                if fault:
                    found.append((seed, fault.kind))
                    kinds[fault.kind] += 1
                    print(f"## seed {seed}: {fault.kind}", flush=True)
                    if kinds[fault.kind] <= shown:
                        print(shrunk(case, fault, judge, shrinker) if shrinks else case.report(fault), flush=True)
            names = [name if optimised or name != "llvm" else "llvm unoptimised" for name in targets]
            ledger.add(what, names, seeds, tally, found, time.process_time() - began)
            if time.monotonic() > start + 60 * minutes:
                break
            if time.monotonic() > printed + _SECONDS_BETWEEN_TOTALS:
                printed = time.monotonic()
                print(ledger.counts(), flush=True)
    print(ledger.summary())
    raise SystemExit(bool(ledger.faults()))


if __name__ == "__main__":
    main()

"""Commands as whole processes: what they cost beyond importing NumPy, or beyond the same call in Python."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import BACKENDS, Row, compared, race

import hbc
from hbc.files import MODELS


def rows():
    run = partial(subprocess.run, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("Tabular", "Traced", "DynaQ"):
            command = [sys.executable, "-m", "hbc", "compile", MODELS / f"{name}.hb", "-o", Path(folder, "out.py")]
            ours = {backend: partial(run, [*command, "--backend", backend]) for backend in BACKENDS}
            rival = {"import numpy": partial(run, [sys.executable, "-c", "import numpy"])}
            yield from compared(f"hbc compile {name}.hb", "command", ours, rival, rounds=5)
    sweep = [sys.executable, "-m", "hbc", "sweep", "QTable", "--env", "Taxi-v4", "--episodes", "2000", "--runs", "1000"]
    called = partial(hbc.sweep, "QTable", "Taxi-v4", episodes=2000, runs=1000, progress=False)
    seconds = race({"command": partial(run, sweep), "call": called}, rounds=2)
    yield Row("hbc sweep QTable on Taxi-v4, 1,000 runs", "command", seconds["command"], "hbc.sweep", seconds["call"])

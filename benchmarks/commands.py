"""`hbc compile`, as a whole process, against the time that Python takes to import NumPy."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from timing import BACKENDS, compared

from hbc.files import MODELS


def rows():
    run = partial(subprocess.run, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("Tabular", "Traced", "DynaQ"):
            command = [sys.executable, "-m", "hbc", "compile", MODELS / f"{name}.hb", "-o", Path(folder, "out.py")]
            ours = {backend: partial(run, [*command, "--backend", backend]) for backend in BACKENDS}
            rival = {"import numpy": partial(run, [sys.executable, "-c", "import numpy"])}
            yield from compared(f"hbc compile {name}.hb", "command", ours, rival, rounds=5)

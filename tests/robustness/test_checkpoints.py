"""A checkpoint loads as it was saved, or is refused by name."""

import signal
import subprocess
import sys

import numpy as np
import pytest
from compiling import compile_text, shipped_class

KILLED_SAVE = """
import hbc, resource, signal
learner = hbc.load("QTable").QTable(10_000, 4, initial=2)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
learner.save("q.npz")
"""


@pytest.fixture
def table():
    return shipped_class("QTable", "numpy")


@pytest.fixture
def saved(table, tmp_path):
    table(3, 2, initial=1, rng=0).save(tmp_path / "q.npz")
    return tmp_path / "q.npz"


def test_a_process_killed_while_it_saves_leaves_the_old_file_whole(table, saved):
    assert subprocess.run([sys.executable, "-c", KILLED_SAVE], cwd=saved.parent).returncode == -signal.SIGXFSZ
    assert table.load(saved).q.tolist() == [[1, 1]] * 3


def test_a_file_cut_anywhere_is_refused(table, saved):
    whole = saved.read_bytes()
    for length in range(0, len(whole), 7):
        saved.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="q.npz"):
            table.load(saved)


def test_a_changed_byte_is_refused_or_does_no_harm(table, saved):
    whole, original, refused = saved.read_bytes(), table.load(saved), 0
    picks = [original.pick(0) for _ in range(20)]
    for position in range(len(whole)):
        saved.write_bytes(whole[:position] + bytes([whole[position] ^ 1 << position % 8]) + whole[position + 1 :])
        try:
            loaded = table.load(saved)
        except ValueError as refusal:
            assert "q.npz" in str(refusal)
            refused += 1
        else:
            assert loaded.q.tolist() == [[1, 1]] * 3 and [loaded.pick(0) for _ in picks] == picks
    assert refused > len(whole) / 2


@pytest.mark.parametrize(
    "change",
    [
        {"weight.q": np.zeros((2, 3))},
        {"weight.q": np.zeros(2)},
        {"weight.q": np.full((3, 2), "x")},
        {"weight.q": np.full((3, 2), None)},
        {"weight.q": None},
        {"weight.z": np.zeros(2)},
        {"param.states": 4},
        {"param.states": 2**31, "param.actions": 2**31},
        {"param.states": None},
        {"param.colour": 1},
        {"version": 2},
        {"version": np.inf},
        {"model": "Sarsa"},
        {"key": "x"},
        {"key": np.inf},
        {"key": np.zeros(2)},
    ],
    ids=str,
)
def test_a_mismatched_entry_is_refused(table, saved, change):
    with np.load(saved) as archive:
        entries = dict(archive) | change
    np.savez(saved, **{name: entry for name, entry in entries.items() if entry is not None})
    with pytest.raises(ValueError, match="q.npz cannot be loaded as QTable"):
        table.load(saved)


def test_a_checkpoint_from_before_an_edit_to_the_model_is_refused(tmp_path):
    model = "model M(n) : Learner {{ weight w : Tensor[{}] from 0 }}"
    compile_text(model.format("n"), "numpy").M(2).save(tmp_path / "m.npz")
    with pytest.raises(ValueError, match=r"m.npz.*\(2,\).*\(2, 2\)"):
        compile_text(model.format("n, n"), "numpy").M.load(tmp_path / "m.npz")

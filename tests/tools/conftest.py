from pathlib import Path

import pytest
from click.testing import CliRunner

from hbc.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs the command line in a scratch folder, and checks its exit status. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return invoke


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(name, text):
        path = Path(name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return save

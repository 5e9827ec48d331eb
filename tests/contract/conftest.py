import os
import sys
from types import SimpleNamespace

import pytest
from support.contracts import COMPLETE

from holdover.cli import main


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("HOLDOVER_", "OPENAI_", "OTEL_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def config(tmp_path):
    file = tmp_path / "holdover.toml"
    file.write_text(COMPLETE)
    return file


@pytest.fixture
def contract(monkeypatch, capsys):
    """Runs `holdover contract` in this process."""

    def invoke(*arguments):
        monkeypatch.setattr(sys, "argv", ["holdover", "contract", *map(str, arguments)])
        monkeypatch.setenv("COLUMNS", "200")
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return invoke

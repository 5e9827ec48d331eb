import sys
from types import SimpleNamespace

import pytest

from holdover.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command that only reads journals, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        monkeypatch.setattr(sys, "argv", ["holdover", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return invoke

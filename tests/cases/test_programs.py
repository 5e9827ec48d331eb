"""Whole programs that know nothing of holdover, each run with it and without.

A program's last line of output says whether it really leaked. Its header says what holdover must then report:
  expect    kinds that must all appear, or "none"
  never     kinds that must not appear
  path      text that some finding's path must hold
  fix       text that some finding's fix must hold
  severity  a severity that some finding must have
  pins      it leaks only on releases whose Magentic reset keeps sessions, and must be silent on the others
  needs     a package and the oldest release of it that the program can run on; it is skipped on older ones
"""

import re
import runpy
from pathlib import Path

import msgspec
import pytest
from support.versions import MAGENTIC_RESET_KEEPS_SESSIONS, require

FOLDER = Path(__file__).parent / "programs"
PROGRAMS = sorted([*FOLDER.glob("clean_*.py"), *FOLDER.glob("leak_*.py")])
USER_TEXT = ("rosalind", "benedict")


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_program(program, start_watching, capsys, caplog, monkeypatch):
    header = dict(re.findall(r"^# (expect|never|path|fix|severity|pins|needs): (.+)$", program.read_text(), re.M))
    if "needs" in header:
        require(*header["needs"].split())
    monkeypatch.syspath_prepend(FOLDER)
    runpy.run_path(str(program), run_name="__main__")
    unwatched = capsys.readouterr().out
    watch = start_watching()
    runpy.run_path(str(program), run_name="__main__")

    assert capsys.readouterr().out == unwatched
    assert watch.runs
    said = msgspec.json.encode(watch.records).decode() + "".join(
        r.message for r in caplog.records if r.name == "holdover"
    )
    assert not [text for text in USER_TEXT if text in said]

    expected = set(header["expect"].split()) - {"none"}
    leaked = unwatched.splitlines()[-1] == "TRUTH: leak"
    if "pins" in header and not MAGENTIC_RESET_KEEPS_SESSIONS:
        expected = set()
    elif not expected and "magentic" in program.stem and MAGENTIC_RESET_KEEPS_SESSIONS and leaked:
        expected = {"failed-reset"}
    assert leaked == bool(expected), "the program no longer does what its header says"
    if not expected:
        assert watch.findings == []
        return
    assert expected <= watch.kinds
    assert watch.kinds.isdisjoint(header.get("never", "").split())
    assert any(header.get("path", "") in path for path in watch.paths)
    assert any(header.get("fix", "") in finding.fix for finding in watch.findings)
    assert any(header.get("severity", finding.severity) == finding.severity for finding in watch.findings)

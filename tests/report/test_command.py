"""`holdover report`, as a user runs it."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest
from report.made_records import finding, one_leak, run, write_journal

HOLDOVER = [sys.executable, "-m", "holdover"]
REPORT = [*HOLDOVER, "report"]


@pytest.fixture
def report(tmp_path):
    return lambda *arguments: subprocess.run([*REPORT, *arguments], cwd=tmp_path, capture_output=True, text=True)


def test_each_root_cause_is_one_block_worst_first(tmp_path, report):
    write_journal(tmp_path / "a.jsonl", [*one_leak(), finding(1, 2), run(2, start="carried")])
    write_journal(tmp_path / "b.jsonl", [finding(2, 3, kind="prompt-leak", severity="critical", cause_id="b"), run(3)])
    done = report("a.jsonl", "b.jsonl")
    titles = [line.split()[-1] for line in done.stdout.splitlines() if line.startswith("holdover:")]
    assert titles == ["critical", "warning"]
    assert "count      2 findings" in done.stdout
    assert "2 root causes in 4 runs" in done.stdout
    assert "3 leaked, 1 clean, 0 unchecked" in done.stdout
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("records", "status", "verdict"),
    [
        (one_leak(), 66, "1 root cause in 2 runs"),
        ([run(0, start="carried")], 66, "1 of 1 run started with carried state"),
        ([run(0)], 0, "No leaks found in 1 run"),
        ([], 67, "No runs recorded"),
    ],
)
def test_fail_passes_only_runs_that_did_not_leak(tmp_path, report, records, status, verdict):
    write_journal(tmp_path / "j.jsonl", records)
    done = report("j.jsonl", "--fail", "--html", "new/page.html")
    assert done.returncode == status
    assert verdict in done.stdout
    assert f"<h1>{verdict}</h1>" in (tmp_path / "new/page.html").read_text()


def test_names_stay_text_in_the_terminal(tmp_path, report):
    write_journal(tmp_path / "j.jsonl", one_leak(workflow="[red]x[/red]", path="\x1b]0;title\x07"))
    out = report("j.jsonl").stdout
    assert "[red]x[/red]" in out
    assert r"\x1b]0;title\x07" in out


def test_the_contract_in_the_working_folder_is_audited(tmp_path, report):
    (tmp_path / "holdover.toml").write_text('[workflow.support]\ncarries_forward = "nothing"\n')
    write_journal(tmp_path / "j.jsonl", one_leak())
    out = report("j.jsonl").stdout
    assert "contract   support: broken" in out
    assert "carries_forward: " in out


def test_a_damaged_line_is_named_and_the_rest_is_read(tmp_path, report):
    journal = write_journal(tmp_path / "j.jsonl", one_leak())
    journal.write_bytes(journal.read_bytes() + b'{"type":"ru')
    done = report("j.jsonl")
    assert "cut short" in done.stderr
    assert "1 root cause in 2 runs" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.jsonl"], "missing.jsonl: No such file"),
        (["--html", "j.jsonl", "j.jsonl"], "j.jsonl, which is not an HTML file"),
        (["j.jsonl", "--html", "."], "it is a folder"),
        (["j.jsonl", "--html", "j.jsonl/page.html"], "j.jsonl is not a folder"),
    ],
)
def test_bad_input_gets_one_line_and_costs_no_journal(tmp_path, report, arguments, cause):
    before = write_journal(tmp_path / "j.jsonl", one_leak()).read_bytes()
    done = report(*arguments)
    [line] = done.stderr.splitlines()
    assert cause in line
    assert done.returncode == 2
    assert (tmp_path / "j.jsonl").read_bytes() == before


@pytest.mark.parametrize(("runs", "shown"), [(3, False), (25_000, True)])
@pytest.mark.parametrize("command", [["report"], ["contract", "init", "-o", "-"]])
def test_a_terminal_sees_progress_on_a_long_read(tmp_path, command, runs, shown):
    journal = write_journal(tmp_path / "j.jsonl", [run(number) for number in range(runs)])
    screen, terminal = pytest.importorskip("pty").openpty()
    seen = b""
    with subprocess.Popen(
        [*HOLDOVER, *command, journal], stdout=subprocess.DEVNULL, stderr=terminal, env={"TERM": "xterm"}
    ) as child:
        os.close(terminal)
        with suppress(OSError):  # how Linux says that the other end closed
            while chunk := os.read(screen, 4096):
                seen += chunk
    os.close(screen)
    assert child.returncode == 0
    assert (b"reading" in seen) == shown


def test_gathering_records_does_not_load_jinja():
    code = "import sys, holdover.outputs.report; print('jinja2' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_page_lists_a_causes_paths_in_the_order_found(tmp_path, report):
    breach = finding(0, 1, kind="contract-breach", path="contract.carries_forward")
    write_journal(tmp_path / "j.jsonl", [*one_leak(), breach])
    report("j.jsonl", "--html", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.index(">writer.seen<") < page.index(">contract.carries_forward<")

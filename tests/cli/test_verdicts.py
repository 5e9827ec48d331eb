"""The rule that all gates share, through `holdover report --fail`."""

from pathlib import Path

import pytest
from support.contracts import finding, reset, run, write_journal

from holdover.records import Unchecked

JOURNAL = Path("j.jsonl")
FRAME = (Unchecked("opaque", "writer.frame"),)
ALLOW = '[[allow]]\npath = "writer"\nreason = "on purpose"'


@pytest.fixture
def gate(command):
    return lambda *records: command("report", "--fail", write_journal(JOURNAL, records))


@pytest.mark.parametrize(
    ("records", "status", "said"),
    [
        ([run(), finding("carried-state", severity="note", lowered="store")], 0, "notes      1"),
        ([run(start="unchecked")], 67, "not checked: 1 of 1 run"),
        ([run(start="unchecked", unchecked=FRAME)], 67, "give it an [[allow]]"),
        ([run(unchecked=(Unchecked("long-text"),))], 67, "not checked: text too long"),
        ([run(), reset(held=False, unchecked=FRAME)], 67, "1 unproven"),
        ([run(start="unchecked", unchecked=FRAME), finding("carried-state")], 66, "not checked: writer.frame"),
    ],
)
def test_a_leak_outranks_what_was_not_checked_and_a_note_fails_nothing(gate, records, status, said):
    result = gate(*records)
    assert result.status == status
    assert said in result.out


def test_damaged_lines_do_not_pass(command):
    write_journal(JOURNAL, [run()]).write_bytes(JOURNAL.read_bytes() + b'{"type":"finding",\n')
    result = command("report", "--fail", JOURNAL)
    assert result.status == 67 and "not everything was checked" in result.out
    assert command("report", JOURNAL).status == 0


def test_todays_exceptions_apply_to_old_records(gate):
    found = finding("carried-state")
    breach = finding("contract-breach", answer="carries_forward", path="contract", inherited=found.inherited)
    assert gate(found, breach, run(start="carried", carried=(found.path,), unchecked=FRAME)).status == 66
    Path("holdover.toml").write_text(ALLOW)
    assert gate().status == 0
    assert gate(run(start="unchecked", unchecked=(Unchecked("error", "writer"),))).status == 67
    assert gate(finding("output-leak", severity="critical")).status == 66


def test_an_exception_counts_as_withdrawn_only_where_there_is_a_contract(gate):
    assert gate(run(allowed=("writer.seen",))).status == 0
    Path("holdover.toml").write_text("")
    assert gate().status == 66


def test_a_journal_in_format_1_is_reported_whole(command):
    result = command("report", "--fail", Path(__file__).parents[1] / "contract/released/leaks-v1.jsonl")
    assert (result.status, result.err) == (66, "")
    assert "5 root causes in 10 runs" in result.out

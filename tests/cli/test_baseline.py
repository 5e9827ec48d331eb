from pathlib import Path

import pytest
from support.contracts import finding, run, write_journal

FILE = Path("holdover-baseline.toml")


def leak(path="writer.seen", **fields):
    found = finding("carried-state", **{"path": path, "cause_code": "reused", **fields})
    return [run(workflow=found.workflow), found, run(workflow=found.workflow, start="carried", carried=(path,))]


def journal(records):
    Path("j.jsonl").unlink(missing_ok=True)
    return write_journal(Path("j.jsonl"), records)


@pytest.mark.parametrize(
    ("later", "status"),
    [
        (leak(cause_id="moved"), 0),
        (leak(v=1, cause_code=""), 0),
        (leak("writer.other"), 66),
        (leak(workflow="billing"), 66),
        (leak(cause_code="global"), 66),
        ([*leak(), finding("output-leak")], 66),
        ([*leak(), run(start="unchecked")], 67),
    ],
)
def test_only_what_is_new_fails(command, later, status):
    assert command("baseline", journal(leak())).status == 0
    assert command("report", "--fail", journal(later)).status == status


def test_a_flow_that_turns_critical_is_never_hidden(command):
    command("baseline", journal([run(), finding("prompt-leak", evidence="flowed")]))
    assert command("report", "--fail", "j.jsonl").status == 0
    critical = journal([run(), finding("prompt-leak", evidence="flowed", severity="critical")])
    assert "critical, so it still fails: prompt-leak at writer.seen" in command("baseline", critical).out
    assert command("report", "--fail", critical).status == 66


def test_what_is_cured_is_named_and_removed_and_what_did_not_run_stays(command):
    command("baseline", journal([*leak(), *leak(workflow="billing")]))
    said = command("report", "--fail", journal([run(), run()]))
    assert said.status == 0 and "perhaps cured: carried-state at writer.seen in support" in said.out
    assert "removed" in command("baseline", "j.jsonl").out
    assert "billing" in FILE.read_text() and "support" not in FILE.read_text()


def test_the_file_depends_only_on_the_leaks(command):
    odd = 'a."b"\n\\ 支援'
    first, second = leak(odd), [run(start="carried", carried=("lost.finding",))]
    command("baseline", journal([*first, *second, finding("carried-state", severity="note")]))
    written = FILE.read_text()
    assert written.count("[[known]]") == 2
    assert command("baseline", journal([*second, *leak(odd, cause_id="moved"), *first])).out.count("\n") == 1
    assert FILE.read_text() == written
    FILE.write_bytes(b"\xef\xbb\xbf" + written.replace("\n", "\r\n").encode())
    assert command("report", "--fail", "j.jsonl").status == 0


def test_it_lies_beside_the_contract_and_leaves_out_what_that_allows(command, monkeypatch):
    Path("etc").mkdir()
    Path("etc/h.toml").write_text('[[allow]]\npath = "writer.seen"\nreason = "on purpose"')
    monkeypatch.setenv("HOLDOVER_CONFIG", "etc/h.toml")
    assert f"etc/{FILE}: 1 known leak" in command("baseline", journal([*leak(), *leak("writer.other")])).out
    assert command("report", "--fail", "j.jsonl").status == 0


@pytest.mark.parametrize(
    ("text", "said"), [("version = 2", "upgrade holdover"), ("version = 1\n[[known]]", "workflow"), ("<<<<<<<", "TOML")]
)
def test_a_bad_file_is_an_error_and_is_left_alone(command, text, said):
    FILE.write_text(text)
    result = command("baseline", journal(leak()))
    assert (result.status, FILE.read_text()) == (2, text)
    assert said in result.err


def test_an_empty_journal_records_nothing(command):
    assert (command("baseline", journal([])).status, FILE.exists()) == (2, False)

import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support.contracts import COMPLETE, finding, healthy, reset, run, stored, write_journal

from holdover.contract.load import load_settings
from holdover.contract.spelling import quoted
from holdover.records import Unchecked

EVIDENCE = Path("logs/holdover.jsonl")
ODD_NAME = 'a.b "c" \\ | <b>x</b> _y_ [l](http://h.test) `z`\n\x1b[2J 支援'


def test_init_drafts_what_was_observed_and_leaves_the_owners_blank(contract):
    write_journal(
        EVIDENCE,
        [
            run(reused=True, start="carried", carried=("writer.seen",), shared_executors=("classifier",)),
            run(workflow="fresh"),
            run(workflow="agent:helpdesk", continued=True),
            run(workflow="tenants", permitted=("memory.notes",)),
            reset(workflow="tenants"),
        ],
    )
    result = contract("init", EVIDENCE)
    assert (result.status, result.err) == (0, "")
    assert "holdover resets state" in result.out
    drafted = load_settings().workflow
    assert {name: (c.creation, c.shared_executors, c.carries_forward, c.reset) for name, c in drafted.items()} == {
        "support": ("shared", ("classifier",), "nothing", "before-task"),
        "fresh": ("per-task", (), "nothing", "new-instance"),
        "agent:helpdesk": ("per-conversation", (), "conversation", "new-instance"),
        "tenants": ("shared", (), "tenant", "before-task"),
    }
    assert {(c.retention.owner, c.review.owner, c.allow) for c in drafted.values()} == {("", "", ())}
    assert '# path = "writer.seen"' in Path("holdover.toml").read_text()
    assert contract("check").out.endswith("holdover.toml: 8 problems\n")


def test_init_keeps_odd_names_and_points_at_the_journal_from_another_folder(contract):
    write_journal(EVIDENCE, [run(workflow=ODD_NAME, carried=(ODD_NAME,), shared_executors=(ODD_NAME,))])
    Path("etc").mkdir()
    assert contract("init", EVIDENCE, "-o", "etc/h.toml").status == 0
    drafted = load_settings(Path("etc/h.toml")).workflow[ODD_NAME]
    assert (drafted.shared_executors, drafted.evidence) == ((ODD_NAME,), str(EVIDENCE.absolute()))


def test_init_drafts_no_reset_for_a_workflow_that_waits_and_keeps_a_users_memory(contract):
    remembered = finding("prompt-leak", workflow="diary", severity="note", lowered="same-user")
    write_journal(EVIDENCE, [run(outcome="waiting"), run(reused=True), remembered, run(workflow="diary")])
    contract("init", EVIDENCE)
    drafted = load_settings().workflow
    assert (drafted["support"].creation, drafted["support"].reset) == ("per-task", "new-instance")
    assert drafted["diary"].carries_forward == "user"


def test_check_accepts_exceptions_alone(contract, config):
    config.write_text('journal = "j.jsonl"\n[[allow]]\npath = "a.b"\nreason = "on purpose"')
    write_journal(Path("j.jsonl"), [run()])
    result = contract("check")
    assert result.status == 0
    assert "valid, with 1 exception" in result.out and '"a.b" is unused' in result.out


def test_a_damaged_journal_does_not_pass_the_audit(contract, config):
    write_journal(EVIDENCE, healthy())
    EVIDENCE.write_bytes(b'{"type":"finding","v\n' + EVIDENCE.read_bytes())
    result = contract("audit", "--format", "json")
    assert (result.status, json.loads(result.out)["status"]) == (67, "no-evidence")


@pytest.mark.parametrize("form", ["table", "json", "markdown"])
def test_the_audit_names_what_was_not_read(contract, config, form):
    write_journal(EVIDENCE, [*healthy(), run(start="unchecked", unchecked=(Unchecked("opaque", "writer.frame"),))])
    result = contract("audit", "--format", form)
    assert result.status == 67 and "writer.frame" in result.out


def test_a_contract_and_its_evidence_in_format_1_still_hold(contract):
    result = contract("audit", Path(__file__).with_name("released") / "contract-v1.toml", "--format", "json")
    (support,) = json.loads(result.out)["workflows"]
    assert (support["runs"], support["tasks"]["clean"], support["service_objects"]) == (3, 3, 3)
    # The objects pass their retention as the file ages.
    assert {each["status"] for each in support["answers"] if each["answer"] != "retention"} == {"held"}


def test_init_never_overwrites(contract, config):
    write_journal(EVIDENCE, healthy())
    result = contract("init", EVIDENCE)
    assert result.status == 2
    assert "holdover.toml exists" in result.err
    assert "[workflow.support]" in contract("init", EVIDENCE, "-o", "-").out
    assert config.read_text() == COMPLETE


def test_init_writes_nothing_from_an_empty_journal(contract):
    result = contract("init", write_journal(EVIDENCE, []))
    assert result.status == 2
    assert "no records" in result.err
    assert not Path("holdover.toml").exists()


def test_check_passes_a_complete_contract_and_says_what_it_could_not_check(contract, config):
    result = contract("check")
    assert result.status == 0
    assert "no run is on record" in result.out
    write_journal(EVIDENCE, healthy())
    assert contract("check").out == "holdover.toml: complete, with all seven answers for 1 workflow\n"


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        *((f"\n{key} =", "\n#", f"support.{key}: missing") for key in ("creation", "shared_executors", "reset")),
        *((f"\n{key} =", "\n#", f"support.{key}: missing") for key in ("carries_forward", "retention", "review")),
        ("\nevidence =", "\n#", "support.evidence: missing"),
        ("privacy-team", "", "retention.owner: not filled in"),
        ("platform-team", " ", "review.owner: not filled in"),
        ("days = 30,", "", "retention.days: missing"),
        ("by = 2999-06-01,", "", "review.by: missing"),
        ("2999", "2001", "review.by: the review was due by 2001-06-01"),
        ("reason =", "review = 2001-01-01\nreason =", 'the exception "classifier.cache" is overdue'),
        ("holds product codes only", " ", "allow[0].reason: not filled in"),
        ("before-task", "new-instance", '"new-instance" never happens when creation is "shared"'),
        (COMPLETE, "", "no contract"),
    ],
)
def test_check_fails_an_incomplete_contract(contract, config, old, new, problem):
    config.write_text(COMPLETE.replace(old, new))
    result = contract("check")
    assert result.status == 66
    assert problem in result.out


def test_check_points_out_what_matches_nothing(contract, config):
    result = contract("check", write_journal(Path("a.jsonl"), [run(workflow="Support")]))
    assert result.status == 0
    assert 'workflow.support: matches no workflow in the journals; did you mean "Support"?' in result.out
    assert "workflow.Support: is in the journals and has no contract" in result.out
    assert '"classifier.cache" is unused' in contract("check", write_journal(EVIDENCE, [run()])).out


@pytest.mark.parametrize("command", ["check", "audit"])
def test_a_missing_or_bad_contract_stops_the_command_even_when_holdover_is_off(contract, command, monkeypatch):
    monkeypatch.setenv("HOLDOVER_DISABLED", "1")
    assert "no holdover.toml here" in contract(command).err
    Path("other.toml").write_text(COMPLETE.replace("creation", "craetion"))
    for arguments in (["other.toml"], ["--config", "other.toml"]):
        result = contract(command, *arguments)
        assert (result.status, result.out) == (2, "")
        assert result.err == 'holdover: other.toml: workflow.support.craetion: unknown key; did you mean "creation"?\n'


@pytest.mark.parametrize("form", ["table", "json", "markdown"])
@pytest.mark.parametrize(
    ("records", "status"), [(healthy(), 0), ([run(carried=("a.b",))], 66), ([run(), run()], 67), ([], 67)]
)
def test_the_exit_status_tells_held_from_broken_from_no_evidence(contract, config, form, records, status):
    write_journal(EVIDENCE, records)
    assert contract("audit", "--format", form).status == status


def test_a_missing_evidence_file_is_no_evidence_but_a_missing_argument_is_an_error(contract, config):
    result = contract("audit")
    assert result.status == 67
    assert "no such journal yet" in result.out
    assert "held" not in result.out
    assert contract("audit", EVIDENCE).status == 2


def test_audit_reads_the_arguments_else_the_evidence_else_the_journal(contract, config):
    config.write_text(f'journal = "all.jsonl"\n{COMPLETE}\n[workflow.other]\n')
    write_journal(EVIDENCE, [run()])
    write_journal(Path("all.jsonl"), [run(), run(), run(workflow="other")])

    def runs(*journals):
        return [item["runs"] for item in json.loads(contract("audit", *journals, "--format", "json").out)["workflows"]]

    assert runs() == [1, 1]
    assert runs("all.jsonl") == [2, 1]


def test_the_table_shows_tasks_exceptions_expired_objects_and_a_cut_journal(contract, config):
    write_journal(EVIDENCE, [*healthy(), run(start="unchecked"), stored("conv_1", time=0), run(workflow="other")])
    with EVIDENCE.open("ab") as file:
        file.write(b'{"type":"run","v')
    out = contract("audit").out
    rows = [" ".join(line.split()) for line in out.splitlines()]
    assert "2 of 3 tasks started provably clean, 1 unchecked" in rows
    assert "carries_forward nothing no evidence tasks whose state was not read in full: 1 of 3" in rows
    assert "support classifier.cache 1 2999-06-01 in use holds product codes only" in rows
    assert any(row.startswith("support conversation conv_1") and row.endswith("privacy-team") for row in rows)
    assert "other 0 0 1 of 1 task started provably clean" in rows
    assert "cut short" in out
    assert rows[-1].endswith("no evidence (answers: 5 held, 2 no evidence; journal lines are damaged)")


def test_names_stay_text_in_every_format(contract, config):
    config.write_text(COMPLETE.replace("support", quoted(ODD_NAME)).replace('"privacy-team"', quoted(ODD_NAME)))
    write_journal(EVIDENCE, [run(workflow=ODD_NAME, carried=(ODD_NAME,)), run(workflow=ODD_NAME + "2")])
    for out in (contract("audit").out, contract("check").out):
        assert all(line.isprintable() for line in out.split("\n"))
        assert "[2J" in out
    assert json.loads(contract("audit", "--format", "json").out)["workflows"][0]["name"] == ODD_NAME
    html = MarkdownIt().enable("table").render(contract("audit", "--format", "markdown").out)
    assert not any(tag in html for tag in ("<b>", "<em>", "<a ", "<code>"))
    assert (
        r"<td>30 days, a.b &quot;c&quot; \ | &lt;b&gt;x&lt;/b&gt; _y_ [l](http://h.test) `z`\n\x1b[2J 支援</td>" in html
    )


def test_a_shared_agent_gets_a_draft_that_can_pass(contract):
    agent = "agent:helpdesk"
    write_journal(EVIDENCE, [run(workflow=agent), run(workflow=agent, reused=True)])
    assert "resets state" not in contract("init", EVIDENCE).out
    file = Path("holdover.toml")
    file.write_text(file.read_text().replace('owner = ""', 'owner = "team"'))
    assert load_settings().workflow[agent].reset == "new-session"
    assert (contract("check").status, contract("audit").status) == (0, 0)

    def reset_after(**fields):
        write_journal(EVIDENCE, [run(workflow=agent, reused=True, **fields)])
        answers = json.loads(contract("audit", "--format", "json").out)["workflows"][0]["answers"]
        return next(each["status"] for each in answers if each["answer"] == "reset")

    assert reset_after(start="unchecked") == "no-evidence"
    assert reset_after(start="carried", carried=("helpdesk.session.state",)) == "broken"


@pytest.mark.parametrize(
    ("name", "trigger", "expected"),
    [('"agent:helpdesk"', "before-task", "new-session"), ("support", "new-session", "before-task")],
)
def test_check_refuses_a_reset_that_does_nothing(contract, config, name, trigger, expected):
    config.write_text(COMPLETE.replace("workflow.support", f"workflow.{name}").replace("before-task", trigger))
    result = contract("check")
    assert result.status == 66
    assert f'reset: "{trigger}" does nothing for' in result.out and f'expected "{expected}"' in result.out


def test_an_audit_names_journals_from_the_working_folder(contract, config):
    config.write_text(COMPLETE + "[workflow.billing]")
    said = contract("audit", "--format", "markdown").out
    assert "| evidence | logs/holdover.jsonl |" in said and str(Path.cwd()) not in said
    assert "workflow.billing has no journal" in said


def test_odd_paths_get_one_printable_line(contract, config):
    assert "no\\x1b[2J\\nsuch: No such file" in contract("audit", "no\x1b[2J\nsuch").err
    config.write_text('journal = "a\\u0000b"')
    assert "holds a NUL" in contract("check").err

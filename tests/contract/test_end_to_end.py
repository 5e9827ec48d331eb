"""The installed command, on the real framework: run, init, check, audit."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
CONTRACT = Path("holdover.toml")


@pytest.fixture(autouse=True)
def example(empty_folder, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns("logs", "__pycache__"))
    monkeypatch.chdir(tmp_path / "examples" / "contract")


def holdover(*arguments, status=0):
    done = subprocess.run([Path(sys.executable).with_name("holdover"), *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def audit(status):
    return json.loads(holdover("contract", "audit", "--format", "json", status=status))


def broken(result):
    return {item["answer"] for flow in result["workflows"] for item in flow["answers"] if item["status"] == "broken"}


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_the_example_has_no_evidence_until_it_runs_and_then_passes():
    audit(status=67)
    assert holdover("run", "--fail", "app.py").count("keys missing") == 1
    assert holdover("contract", "check") == "holdover.toml: complete, with all seven answers for 1 workflow\n"
    result = audit(status=0)
    [support] = result["workflows"]
    assert (support["tasks"]["total"], support["tasks"]["clean"], support["service_objects"]) == (3, 3, 3)
    assert [(use["path"], use["hits"]) for use in result["exceptions"]] == [("classifier.cache", 2)]


def test_a_reset_that_forgets_something_breaks_the_contract():
    edit(Path("app.py"), "self.notes.clear()", "pass")
    holdover("run", "app.py", status=1)
    assert broken(audit(status=66)) == {"carries_forward", "reset"}


def test_from_a_leaking_program_to_a_contract_that_holds():
    CONTRACT.unlink()
    holdover("run", "--journal", "journal.jsonl", "app.py")
    holdover("contract", "init", "journal.jsonl")
    assert holdover("contract", "check", status=66).count("owner: not filled in") == 2
    assert broken(audit(status=66)) == {"carries_forward", "reset", "retention"}

    # Under the draft, only the cache is left. Allowing it answers the breaches already on record too.
    Path("journal.jsonl").unlink()
    holdover("run", "--fail", "app.py", status=66)
    edit(CONTRACT, 'owner = ""', 'owner = "platform-team"')
    assert broken(audit(status=66)) == {"carries_forward", "reset"}
    edit(
        CONTRACT,
        '# [[workflow.support.allow]]\n# path = "classifier.cache"\n# reason = ""',
        '[[workflow.support.allow]]\npath = "classifier.cache"\nreason = "product codes"',
    )
    holdover("contract", "check")
    assert audit(status=0)["status"] == "held"


@pytest.mark.parametrize("program", ["reused_workflow.py", "shared_session.py", "service_conversation.py"])
def test_the_draft_of_a_sound_program_holds_once_it_has_owners(program):
    CONTRACT.unlink()
    holdover("run", "--journal", "journal.jsonl", f"../{program}", "--cured")
    holdover("contract", "init", "journal.jsonl")
    edit(CONTRACT, 'owner = ""', 'owner = "platform-team"')
    holdover("run", "--fail", f"../{program}", "--cured")
    assert audit(status=0)["status"] == "held"

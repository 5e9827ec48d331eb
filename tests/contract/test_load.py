import json
import re
import subprocess
import sys
import tomllib
from datetime import date
from pathlib import Path

import jsonschema
import pytest
from support.contracts import COMPLETE

from holdover.contract.load import environment_settings, load_settings
from holdover.contract.model import Settings
from holdover.errors import ConfigError

SCHEMA = Path(__file__).parents[2] / "docs" / "holdover.schema.json"

MISTAKES = [
    ('jornal = "j"', 'jornal: unknown key; did you mean "journal"?'),
    ("[workflows.a]", 'workflows: unknown key; did you mean "workflow"?'),
    ('[workflow.a]\ncarries-forward = "x"', 'workflow.a.carries-forward: unknown key; did you mean "carries_forward"?'),
    ("[workflow.a]\nzzz = 1", "workflow.a.zzz: unknown key; expected one of creation, shared_executors,"),
    ('[workflow.a]\njournal = "j"', "workflow.a.journal: unknown key; it belongs at the top of the file"),
    ('on_leak = "block"', "on_leak: unknown key; it belongs directly under [workflow.NAME]"),
    ('[workflow]\ncreation = "shared"', "workflow.creation: expected under a workflow's name"),
    ('[workflow.a.b]\ncreation = "shared"', "workflow.a.b: unknown key; a name with a dot needs quotes"),
    ("[[workflow]]", "workflow: expected a table for each name"),
    (
        '[workflow."agent:desk"]\nreset = "before_task"',
        'workflow."agent:desk".reset: expected one of "before-task", "new-instance", "new-session", got "before_task"; '
        'did you mean "before-task"?',
    ),
    ('[workflow.a]\nshared_executors = "x"', "workflow.a.shared_executors: expected a list of strings"),
    ('[workflow.a]\nshared_executors = ["x", 1]', "workflow.a.shared_executors[1]: expected a string, got 1"),
    ("[workflow.a]\nretention = 30", "workflow.a.retention: expected a table with the keys days, owner, got 30"),
    ('[workflow.a]\nretention.days = "30"', 'retention.days: expected a whole number, 0 or more, got "30"'),
    ("[workflow.a]\nretention.days = -1", "retention.days: expected a whole number, 0 or more, got -1"),
    ("[workflow.a]\nretention.days = true", "retention.days: expected a whole number, 0 or more, got true"),
    ('[workflow.a]\nreview.by = "01/06/2027"', 'review.by: expected a date such as 2027-06-01, got "01/06/2027"'),
    ('[workflow.a]\nreview.by = "2027-02-30"', "workflow.a.review.by: expected a date such as 2027-06-01"),
    ("[workflow.a]\nreview.by = 2027-06-01T10:00:00", "workflow.a.review.by: expected a date such as 2027-06-01"),
    ('[[workflow.a.allow]]\npath = "x"', "workflow.a.allow[0].reason: missing; expected a string that is not empty"),
    ('[allow]\npath = "x"', "allow: expected a list of tables, each under a heading in [[double brackets]]"),
    ('disabled = "yes"', 'disabled: expected true or false, got "yes"'),
    ("journal_max_bytes = 10", "journal_max_bytes: expected a whole number, 4096 or more, got 10"),
    ('journal = ""', "journal: expected a string that is not empty"),
]


def refusal(path=None):
    with pytest.raises(ConfigError) as caught:
        load_settings(path)
    assert str(caught.value).isprintable()
    return str(caught.value)


def test_no_file_is_needed():
    assert load_settings() == environment_settings() == Settings()


def test_the_argument_beats_the_variable_which_beats_the_working_folder(monkeypatch):
    for name in ("holdover", "variable", "argument"):
        Path(f"{name}.toml").write_text(f'tenant_key = "{name}"')
    monkeypatch.setenv("HOLDOVER_CONFIG", "")
    assert load_settings().tenant_key == "holdover"
    monkeypatch.setenv("HOLDOVER_CONFIG", "variable.toml")
    assert load_settings().tenant_key == "variable"
    assert load_settings(Path("argument.toml")).tenant_key == "argument"


def test_paths_are_relative_to_where_they_were_written(tmp_path, monkeypatch):
    Path("etc").mkdir()
    Path("etc/h.toml").write_text('journal = "../all.jsonl"\n' + COMPLETE)
    settings = load_settings(Path("etc/h.toml"))
    assert settings.journal == str(tmp_path / "all.jsonl")
    assert settings.workflow["support"].evidence == str(tmp_path / "etc/logs/holdover.jsonl")
    monkeypatch.setenv("HOLDOVER_JOURNAL", "here.jsonl")
    assert load_settings(Path("etc/h.toml")).journal == str(tmp_path / "here.jsonl")


@pytest.mark.parametrize(
    ("name", "in_file", "text", "value"),
    [
        ("disabled", "true", "0", False),
        ("plain_scope", "false", "Yes", True),
        ("journal_max_bytes", "5000", "8192", 8192),
        ("tenant_key", '"a"', "123", "123"),
        ("conversation_key", '"a"', "thread", "thread"),
        ("conversation_key", '"a"', "", "a"),
    ],
)
def test_a_variable_overrides_the_file_unless_it_is_empty(config, monkeypatch, name, in_file, text, value):
    config.write_text(f"{name} = {in_file}")
    monkeypatch.setenv(f"HOLDOVER_{name.upper()}", text)
    assert getattr(load_settings(), name) == value


def test_a_bad_variable_is_named_and_the_fallback_keeps_the_good_ones(monkeypatch):
    monkeypatch.setenv("HOLDOVER_JOURNAL_MAX_BYTES", "64MB")
    monkeypatch.setenv("HOLDOVER_TENANT_KEY", "org")
    assert refusal() == "HOLDOVER_JOURNAL_MAX_BYTES: expected a whole number, 4096 or more, got '64MB'"
    assert environment_settings() == Settings(tenant_key="org")


def test_the_off_switch_wins_over_a_broken_file(config, monkeypatch):
    config.write_text("[[[")
    monkeypatch.setenv("HOLDOVER_DISABLED", "1")
    assert load_settings().disabled


@pytest.mark.parametrize(
    "saved", [COMPLETE.replace("\n", "\r\n"), "\ufeff" + COMPLETE, COMPLETE.replace("2999-06-01", '"2999-06-01"')]
)
def test_a_file_as_people_save_it_means_the_same(config, saved):
    clean = load_settings()
    config.write_bytes(saved.encode())
    assert load_settings() == clean
    assert clean.workflow["support"].review.by == date(2999, 6, 1)


@pytest.mark.parametrize(("text", "message"), MISTAKES)
def test_a_mistake_gets_the_file_the_key_and_what_was_expected(config, text, message):
    config.write_text(text)
    assert refusal().startswith("holdover.toml: ")
    assert message in refusal()


@pytest.mark.parametrize("day", ["2027-02-30", "2027-13-01", "01/06/2027", "2027-6-1", "1.6.2027"])
def test_a_date_that_toml_cannot_read_gets_its_line_and_key(config, day):
    config.write_text(COMPLETE.replace("2999-06-01", day))
    assert re.search(r"at line 7.*by: expected a date such as 2027-06-01$", refusal())


def test_a_file_that_cannot_be_read_gets_the_cause(config, tmp_path):
    assert refusal(Path("none.toml")) == "none.toml: cannot read the settings: No such file or directory"
    assert "Is a directory" in refusal(tmp_path)
    config.write_text(COMPLETE, encoding="utf-16")
    assert "save the file as UTF-8" in refusal()


def test_loading_a_good_file_imports_nothing_heavy(config):
    code = "import sys; from holdover.contract.load import load_settings; load_settings(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "tomllib" in loaded
    assert not {"difflib", "click", "rich", "opentelemetry", "agent_framework"} & set(loaded)


def test_the_committed_schema_is_current(contract):
    assert contract("schema").out == SCHEMA.read_text(), f"run: holdover contract schema > docs/{SCHEMA.name}"


def test_the_schema_agrees_with_the_loader():
    schema = json.loads(SCHEMA.read_text())
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema, format_checker=jsonschema.Draft7Validator.FORMAT_CHECKER)

    def is_valid(text):
        return validator.is_valid(json.loads(json.dumps(tomllib.loads(text), default=str)))

    assert is_valid(COMPLETE)
    assert [text for text, _ in MISTAKES if is_valid(text)] == []


def test_a_table_with_a_uuid_in_its_name_matches_and_two_of_them_collide(config):
    table = '[workflow."desk-3f2b8c1e-9d4a-4c6b-8e2f-1a7d5c9b0e3{}"]\nallow = [{{ path = "a", reason = "r" }}]\n'
    config.write_text(table.format(4))
    assert load_settings().contract("desk-*") and load_settings().allowance("desk-*", "a.b")
    config.write_text(table.format(4) + table.format(5))
    assert "are one name" in refusal()


@pytest.mark.parametrize(
    "text",
    ["a = " + "[" * 5000, "a = " + "{b=" * 5000, "[workflow" + ".a" * 5000 + "]", "journal_max_bytes = " + "9" * 5000],
    ids=["lists", "inline tables", "tables", "digits"],
)
def test_a_monstrous_file_is_refused(config, text):
    config.write_text(text)
    assert refusal().startswith("holdover.toml: ")


def test_variables_for_owners_and_sources(monkeypatch):
    for name, value in {"USER_KEY": "uid", "TRUST_BAGGAGE": "yes", "PRIVATE_SOURCES": "crm_*, orders,"}.items():
        monkeypatch.setenv(f"HOLDOVER_{name}", value)
    assert load_settings() == Settings(user_key="uid", trust_baggage=True, private_sources=("crm_*", "orders"))

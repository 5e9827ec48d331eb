"""`holdover check` as a command, on real OpenAI clients that have no key."""

import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest


@pytest.fixture
def service():
    """Where the clients would send their requests. It refuses each, and keeps its path."""

    class Refuse(BaseHTTPRequestHandler):
        def do_POST(self):
            server.requests.append(self.path)
            self.send_error(400)

    with HTTPServer(("127.0.0.1", 0), Refuse) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def check(tmp_path, service):
    shutil.copy(Path(__file__).with_name("subjects.py"), tmp_path)
    environment = {name: value for name, value in os.environ.items() if "OPENAI" not in name}
    environment |= {"OPENAI_BASE_URL": f"http://127.0.0.1:{service.server_port}", "NO_PROXY": "127.0.0.1"}

    def run(name, *options, status, **variables):
        command = [Path(sys.executable).with_name("holdover"), "check", f"subjects:{name}", *options]
        done = subprocess.run(command, cwd=tmp_path, env=environment | variables, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert bool(service.requests) == ("--live" in options)
        return " ".join((done.stdout + done.stderr).split())

    return run


@pytest.mark.parametrize("name", ["fresh", "structured", "magentic", "group_chat", "handoff"])
def test_isolated_with_every_executor_reached(check, name):
    said = check(name, status=0)
    assert "handlers and tools do run" in said and "after a dropped stream isolated" in said
    assert "note:" not in said


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("shared", ["prompt writer: from task 1 to task 2", "output writer:", "service-carryover", "refuses a second"]),
        ("shared_local", ["writer._session.state", "built at subjects.py:"]),
        ("one_conversation", ["prompt from task 1 to task 2"]),
        ("remembering", ["prompt from task 1 to task 2"]),
        ("in_output", ["output step: from task 1 to task 2"]),
        ("in_state", ["state step.draft: from task 1 to task 2"]),
        ("when_overlapping", ["one after another isolated overlapping LEAK"]),
        ("after_failure", ["one after another isolated", "after a failed handler LEAK", "dropped stream LEAK"]),
        ("after_approval", ["output asks:"]),
    ],
)
def test_leaks(check, name, expected):
    said = check(name, status=66)
    assert [part for part in expected if part not in said] == [], said


def test_tools_can_be_left_alone(check, tmp_path):
    assert "the tool remember was not called" in check("remembering", "--no-tools", status=0)
    assert not (tmp_path / "last.txt").exists()


def test_the_contract_applies_and_its_evidence_is_left_alone(check, tmp_path):
    (tmp_path / "holdover.toml").write_text('[workflow.support]\nreset = "before-task"\nevidence = "proof.jsonl"')
    check("shared_local", status=0)
    assert not (tmp_path / "proof.jsonl").exists()


def test_a_blocked_leak_is_still_a_leak(check, tmp_path):
    (tmp_path / "holdover.toml").write_text('[workflow.support]\non_leak = "block"')
    assert "canary reached" not in check("shared_local", status=66)


def test_a_json_template(check):
    check("structured", "--input", '{"text": "{canary}", "urgent": false}', status=0)
    assert "urgent: Field required" in check("structured", "--input", '{"text": "{canary}"}', status=3)


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("raises", "ZeroDivision"),
        ("exits", "SystemExit"),
        ("hangs", "than 0.5 s"),
        ("hangs_in_a_thread", "than 0.5 s"),
        ("fails_in_a_library", "JSONDecodeError at subjects.py:"),
    ],
)
def test_what_cannot_be_driven_is_no_pass(check, name, why):
    assert why in check(name, "--timeout", "0.5", status=3)


def test_live_uses_the_real_client(check):
    check("fresh", "--live", status=3, OPENAI_API_KEY="made-up", OPENAI_MODEL="made-up")


def test_bad_input(check):
    assert "subjects:absent: AttributeError: module 'subjects' has no attribute 'absent'" in check("absent", status=2)
    assert "must hold {canary}" in check("fresh", "--input", "hello", status=2)


def test_a_handlers_error_is_named_but_not_quoted(check):
    said = check("quotes_a_customer", status=3)
    assert "LookupError at subjects.py:" in said and "ada example" not in said


def test_a_reply_template_drives_a_program_that_parses_the_answer(check):
    check("parses_json", "--reply", '{"summary": "{canary}"}', status=0)


@pytest.mark.parametrize("name", ["front", "functional"])
def test_other_kinds_of_workflow_leak_too(check, name):
    assert "one after another LEAK" in check(name, status=66)


def test_a_leak_into_the_output_comes_with_a_fix(check):
    said = check("in_output", status=66)
    assert "output-leak" in said and "fix look it up by tenant" in said and "rests on state" not in said


def test_a_cache_of_replies_leaks_only_when_tenants_ask_the_same(check, tmp_path):
    said = check("cached_by_question", status=66)
    assert "overlapping isolated the same question LEAK" in said and "not keyed by tenant" in said
    (tmp_path / "holdover.toml").write_text('public_sources = ["writer"]')
    check("cached_by_question", status=0)


@pytest.mark.parametrize(
    "arguments",
    [
        "cached_by_tenant",
        "cached_by_caller --setup subjects:as_caller",
        "cached_by_account --setup subjects:with_account",
    ],
)
def test_factories_that_are_told_the_tenant(check, arguments):
    check(*arguments.split(), status=0)


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ("cached_by_account", "no value is known for account"),
        ("fresh --setup subjects:fresh", "not a context manager"),
        ("raises --setup subjects:as_caller", "ZeroDivisionError"),
    ],
)
def test_a_factory_or_set_up_that_does_not_fit(check, arguments, why):
    assert why in check(*arguments.split(), status=3)


def test_it_is_not_called_isolated_if_holdover_was_stopped(check):
    said = check("stops_holdover", status=67)
    assert "not checked: holdover was stopped" in said and " isolated" not in said


def test_it_leaves_the_production_store_alone(check, service):
    check("fresh", status=0, HOLDOVER_STORE=f"redis://127.0.0.1:{service.server_port}")  # which would need a key

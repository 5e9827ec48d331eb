"""Every order of importing, hooking and unhooking."""

import copy
import functools
import os
import subprocess
import sys
import textwrap
import threading
from unittest import mock

import pytest
import wrapt
from agent_framework import Executor, Workflow
from offline import OfflineModel
from support.flows import remembering, serve, writer

import holdover
from holdover import health
from holdover.framework import patches

PROGRAM = """
import asyncio
from agent_framework import WorkflowBuilder, WorkflowContext, executor
SEEN = []
@executor
async def note(text: str, ctx: WorkflowContext) -> None:
    SEEN.append(text)
async def twice():
    for text in "ab":
        await WorkflowBuilder(start_executor=note).build().run(text)
"""
START = "import holdover; found = []; holdover.instrument(on_finding=found.append)\n"
REPORT = "asyncio.run(twice()); print(*[finding.path for finding in found])\n"


def python(code, **environment):
    result = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, env=os.environ | environment
    )
    assert result.returncode == 0, result.stderr
    assert "internal error" not in result.stderr
    return result.stdout.strip()


@pytest.mark.parametrize(
    "code",
    [
        START + PROGRAM,
        PROGRAM + START,
        START + "holdover.uninstrument()\n" + START + PROGRAM,
        "import sys; sys.modules['agent_framework_orchestrations'] = None\n" + START + PROGRAM,
    ],
    ids=["before the import", "after the import", "off and on again", "core only"],
)
def test_orders(code):
    assert python(code + REPORT) == "note.globals.SEEN"


def test_switched_off():
    assert python(START + PROGRAM + REPORT, HOLDOVER_DISABLED="1") == ""
    assert python(START + "holdover.uninstrument()\n" + PROGRAM + REPORT) == ""


def test_importing_and_starting_load_nothing_heavy():
    loaded = "import sys; print(*sorted({name.partition('.')[0] for name in sys.modules} & %r))"
    heavy = {"agent_framework", "click", "rich", "jinja2"}
    assert python("import holdover\n" + loaded % (heavy | {"opentelemetry", "wrapt", "msgspec"})) == ""
    assert python(START + loaded % heavy) == ""


def test_the_key_makes_fingerprints_comparable_across_processes():
    code = START + "from holdover import runtime; runs = []; runtime.active().listen(runs.append)\n" + PROGRAM
    code += "asyncio.run(twice()); print(runs[-1].fingerprint)"
    assert python(code, HOLDOVER_KEY="k") == python(code, HOLDOVER_KEY="k") != python(code)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this platform")
def test_a_child_forked_while_another_thread_is_inside_holdover():
    fork = """
import os, threading, time
from holdover import health
inside = threading.Event()
threading.Thread(target=health.guarded(lambda: (inside.set(), time.sleep(1)))).start()
inside.wait()
if os.fork():
    assert os.wait()[1] == 0
else:
    import signal; signal.alarm(30)
    """
    assert python(START + PROGRAM + fork + REPORT) == "note.globals.SEEN"


def targets():
    return {
        name: {key: id(member) for key, member in vars(cls).items()}
        for name, cls in vars(sys.modules[__name__]).items()
        if isinstance(cls, type)
    }


async def test_twice_on_hooks_once_and_off_restores_everything(start_watching):
    await serve(writer(OfflineModel()))
    before, found = targets(), []
    holdover.instrument(on_finding=found.append)
    holdover.instrument(on_finding=found.append)
    await serve(remembering())
    await serve(lambda: writer(OfflineModel()))
    assert targets() != before
    holdover.uninstrument()
    holdover.uninstrument()
    await serve(remembering())
    assert len(found) == 1
    assert targets() == before


@pytest.mark.parametrize("foreign_first", [True, False])
@pytest.mark.parametrize("with_wrapt", [True, False])
async def test_beside_a_foreign_wrapper(start_watching, monkeypatch, foreign_first, with_wrapt):
    calls = []

    def add_foreign():
        inner = vars(Workflow)["_run_core"]

        def counted(wrapped, instance, args, kwargs):
            calls.append(1)
            return wrapped(*args, **kwargs)

        plain = functools.wraps(inner)(lambda self, **kwargs: counted(inner.__get__(self), self, (), kwargs))
        Workflow._run_core = wrapt.FunctionWrapper(inner, counted) if with_wrapt else plain

    monkeypatch.setattr(Workflow, "_run_core", vars(Workflow)["_run_core"])
    if foreign_first:
        add_foreign()
    watch = start_watching()
    if not foreign_first:
        add_foreign()
    await serve(remembering())
    holdover.uninstrument()
    await serve(remembering())
    assert (len(calls), len(watch.runs)) == (4, 2)


@pytest.mark.parametrize(
    "missing",
    [
        patches.Hook(Executor.__module__, "Executor._renamed", None, "handlers"),
        patches.Hook("agent_framework._workflows._moved", "Executor._renamed", None, "handlers"),
    ],
)
async def test_a_missing_hook_is_reported_once_and_counted(start_watching, monkeypatch, caplog, missing):
    monkeypatch.setattr(patches, "HOOKS", (*patches.HOOKS, missing))
    watch = start_watching()
    await serve(remembering())
    assert caplog.text.count("has no Executor._renamed, so holdover is blind to handlers") == 1
    assert watch.metric("missing_hooks") == 1
    assert watch.findings
    health.missing_hooks.clear()


def test_a_bad_contract_stops_instrument(tmp_path, monkeypatch):
    (tmp_path / "holdover.toml").write_text("[workflow.a]\nrest = 1")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(holdover.ConfigError, match="rest"):
        holdover.instrument()


def test_a_hooked_method_can_be_copied(watch):
    front = writer(OfflineModel()).as_agent()
    assert copy.copy(front.run).__self__ is front
    assert copy.deepcopy({"route": front.run}, {id(front): front})["route"].__self__ is front


async def test_a_client_that_is_first_seen_under_a_mock_is_watched_afterwards(watch):
    class Model(OfflineModel):
        pass

    with mock.patch.object(Model, "_inner_get_response", lambda *a, **k: OfflineModel._inner_get_response(*a, **k)):
        await writer(Model()).run("hello")
    await serve(writer(Model()))
    assert "prompt-leak" in watch.kinds


async def test_a_slow_log_handler_does_not_hold_up_other_threads(watch, monkeypatch):
    passed = []

    def warning(*args):
        thread = threading.Thread(target=health.guarded(lambda: passed.append(True)))
        thread.start()
        thread.join(5)
        passed.append(False)

    monkeypatch.setattr(health.logger, "warning", warning)
    await serve(remembering())
    assert passed == [True, False]


def test_a_contract_beside_the_script_that_was_not_read_is_said_aloud(tmp_path):
    (tmp_path / "holdover.toml").write_text("")
    (tmp_path / "app.py").write_text(START)
    said = [
        subprocess.run([sys.executable, tmp_path / "app.py"], cwd=folder, capture_output=True, text=True).stderr
        for folder in (tmp_path.parent, tmp_path)
    ]
    assert ["holdover.toml was not read" in each for each in said] == [True, False]

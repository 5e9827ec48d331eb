"""`holdover run` and `holdover demo`, as commands."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

HOLDOVER = str(Path(sys.executable).with_name("holdover"))
LEAKING = str(Path(__file__).parents[2] / "examples" / "reused_workflow.py")

MIRROR = """
import __main__, atexit, pickle, sys
class Point: pass
atexit.register(lambda: print("at exit", __main__.Point is Point))
print(__name__, sys.argv[1:], sys.path[0], sorted(globals()), sys.stdin.read())
print(type(pickle.loads(pickle.dumps(Point()))))
"""


def call(*command, cwd, **options):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120, **options)


@pytest.mark.parametrize("target", [["app.py"], ["-m", "app"], ["folder"]])
def test_the_program_sees_what_it_would_under_python(tmp_path, target):
    (tmp_path / "folder").mkdir()
    for file in ("app.py", "folder/__main__.py"):
        (tmp_path / file).write_text(MIRROR)
    arguments = [*target, "--fail", "-m", "two words", "--", "--help"]
    plain = call(sys.executable, *arguments, cwd=tmp_path, input="typed")
    watched = call(HOLDOVER, "run", *arguments, cwd=tmp_path, input="typed")
    assert (watched.returncode, watched.stdout) == (0, plain.stdout)
    assert watched.stderr == "holdover: no workflow or agent ran in this process, so nothing was checked\n"


@pytest.mark.parametrize(
    "code", ["raise SystemExit(7)", "raise SystemExit('why')", "1 / 0", "input()", "def (", "raise KeyboardInterrupt"]
)
def test_the_program_ends_as_it_would(tmp_path, code):
    (tmp_path / "app.py").write_text(code)
    plain = call(sys.executable, "app.py", cwd=tmp_path, input="")
    watched = call(HOLDOVER, "run", "--fail", "app.py", cwd=tmp_path, input="")
    assert watched.returncode == plain.returncode != 0
    assert watched.stderr.startswith(plain.stderr)


@pytest.mark.parametrize(("handles", "status"), [(True, 3), (False, -signal.SIGTERM)])
def test_signals_reach_the_program(tmp_path, handles, status):
    handler = "signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))" if handles else ""
    (tmp_path / "app.py").write_text(f"import signal, sys, time\n{handler}\nprint(flush=True)\ntime.sleep(60)")
    with subprocess.Popen([HOLDOVER, "run", "app.py"], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(30) == status


def test_a_leak_goes_to_stderr_the_journal_and_the_report(tmp_path):
    result = call(HOLDOVER, "run", "--journal", "logs/j.jsonl", "--html", "r.html", LEAKING, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "seen 1\nseen 2\n")
    assert result.stderr.count("path       history.seen") == 1
    assert "holdover: 2 runs, 1 finding with 1 root cause" in result.stderr
    records = [json.loads(line) for line in (tmp_path / "logs/j.jsonl").read_text().splitlines()]
    assert [(record["v"], record["type"]) for record in records] == [(2, "run"), (2, "finding"), (2, "run")]
    assert "history.seen" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "environment", "status"), [([], {}, 66), (["--cured"], {}, 0), ([], {"HOLDOVER_DISABLED": "1"}, 67)]
)
def test_fail(tmp_path, arguments, environment, status):
    result = call(HOLDOVER, "run", "--fail", LEAKING, *arguments, cwd=tmp_path, env=os.environ | environment)
    assert result.returncode == status


@pytest.mark.parametrize(
    ("variant", "then", "status", "said"),
    [
        (None, "", 67, "nothing was checked"),
        ("cured", "holdover.uninstrument()", 67, "not checked: holdover was stopped"),
        ("cured", "health.failed('internal', 'a fault')", 67, "no findings; not everything was checked"),
        ("cured", "health.hook_missing('Workflow.run', 'runs')", 67, "the framework has no Workflow.run"),
        ("cured", "health.failed('callback', 'a fault of the program')", 0, "2 runs, no findings\n"),
        ("leaking", "holdover.uninstrument()", 66, "1 root cause; not everything was checked"),
        ("cured", "atexit.register(lambda: asyncio.run(example['leaking']()))", 66, "4 runs, 1 finding"),
    ],
)
def test_fail_passes_only_what_was_checked(tmp_path, variant, then, status, said):
    (tmp_path / "app.py").write_text(
        f"import asyncio, atexit, runpy, holdover\nfrom holdover import health\nexample = runpy.run_path({LEAKING!r})\n"
        + (f"asyncio.run(example[{variant!r}]())\n{then}" if variant else "")
    )
    result = call(HOLDOVER, "run", "--fail", "app.py", cwd=tmp_path)
    assert result.returncode == status
    assert said in result.stderr


def test_a_baseline_outlasts_moved_lines(tmp_path):
    call(HOLDOVER, "run", "--journal", "j.jsonl", LEAKING, cwd=tmp_path)
    call(HOLDOVER, "baseline", "j.jsonl", cwd=tmp_path)
    (tmp_path / "app.py").write_text("\n" * 3 + Path(LEAKING).read_text())
    result = call(HOLDOVER, "run", "--fail", "app.py", cwd=tmp_path)
    assert result.returncode == 0
    assert "no new findings, 1 known from the baseline" in result.stderr


def test_a_contract_that_does_not_apply_is_named(tmp_path):
    (tmp_path / "service").mkdir()
    (tmp_path / "service/app.py").write_text(Path(LEAKING).read_text())
    (tmp_path / "service/holdover.toml").write_text('[workflow.Intake]\nreset = "before-task"')
    assert "service/holdover.toml was not read" in call(HOLDOVER, "run", "service/app.py", cwd=tmp_path).stderr
    said = call(HOLDOVER, "run", "app.py", cwd=tmp_path / "service").stderr
    assert '[workflow.Intake] matched no workflow that ran; did you mean "intake"?' in said
    assert "was not read" not in said


def test_fail_waits_for_the_programs_threads_and_ignores_its_logging(tmp_path):
    (tmp_path / "app.py").write_text(
        "import asyncio, logging, runpy, sys, threading, time\n"
        "logging.basicConfig(stream=sys.stdout, level=logging.ERROR)\n"
        f"leaking = runpy.run_path({LEAKING!r})['leaking']\n"
        "threading.Thread(target=lambda: (time.sleep(0.2), asyncio.run(leaking()))).start()\n"
    )
    result = call(HOLDOVER, "run", "--fail", "app.py", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (66, "seen 1\nseen 2\n")
    assert "history.seen" in result.stderr


def test_no_connection_is_opened_unasked(tmp_path):
    (tmp_path / "app.py").write_text(
        "import runpy, sys\n"
        "sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') and print(event))\n"
        f"runpy.run_path({LEAKING!r}, run_name='__main__')\n"
        "print('grpc' in sys.modules)"
    )
    assert call(HOLDOVER, "run", "app.py", cwd=tmp_path).stdout == "seen 1\nseen 2\nFalse\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "nothing.py"], "no such script: nothing.py"),
        (["run", "-m", "nothing.here"], "no module named nothing.here"),
        (["run"], "Missing argument"),
        (["run", "--jornal", "x", LEAKING], "--journal"),
        (["run", "--journal", ".", LEAKING], "cannot write the journal"),
        (["run", "--html", ".", LEAKING], "it is a folder"),
        (["walk"], "No such command"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, arguments, said):
    result = call(HOLDOVER, *arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert said in result.stderr


def test_the_demo_shows_each_leak_and_then_its_cure(tmp_path):
    from support.versions import MAGENTIC_RESET_KEEPS_SESSIONS

    result = call(HOLDOVER, "demo", "--html", "demo.html", cwd=tmp_path)
    assert result.returncode == int(MAGENTIC_RESET_KEEPS_SESSIONS)
    assert result.stdout.count("holdover: no findings") == 6 - MAGENTIC_RESET_KEEPS_SESSIONS
    for shown in (
        "seen 2",
        "history.seen",
        "token-growth",
        "prompt-leak",
        "output-leak",
        "duplicate-history",
        "service-carryover",
    ):
        assert shown in result.stdout
    assert (tmp_path / "demo.html").stat().st_size


def test_the_programs_own_provider_is_left_alone(tmp_path):
    (tmp_path / "app.py").write_text(
        "import os, runpy\n"
        "from opentelemetry import trace\n"
        "from opentelemetry.sdk.trace import TracerProvider\n"
        "trace.set_tracer_provider(mine := TracerProvider())\n"
        f"runpy.run_path({LEAKING!r}, run_name='__main__')\n"
        "print(trace.get_tracer_provider() is mine, sorted(name for name in os.environ if name.startswith('OTEL_')))"
    )
    exporters = {"OTEL_METRICS_EXPORTER": "console", "OTEL_TRACES_EXPORTER": "console"}
    result = call(HOLDOVER, "run", "app.py", cwd=tmp_path, env=os.environ | exporters)
    assert f"True {sorted(exporters)}" in result.stdout
    assert "agent_framework.holdover.findings" in result.stdout
    assert "Overriding" not in result.stderr

"""Real processes: how they start, fork and end."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from support.otlp import Receiver
from support.stores import KEY, ask, free_port
from support.texts import SECRET

import holdover
from holdover import health, privacy, runtime
from holdover.contract.model import Settings

ROOT = Path(__file__).parents[2]
PYTHONPATH = os.pathsep.join([str(ROOT / "tests"), str(ROOT / "examples")])
START = "import asyncio, multiprocessing, sys, holdover\nfrom support.stores import ask\n"
SAY, SHOW = f"asyncio.run(ask('north', {SECRET!r}))", f"asyncio.run(ask('south', notes=' '.join({SECRET.split()})))"


@pytest.fixture
def python(server, tmp_path):
    def run(code, *command, **variables):
        (tmp_path / "app.py").write_text(code)
        variables = {"HOLDOVER_STORE": server.url, "HOLDOVER_KEY": KEY, "HOLDOVER_JOURNAL": "j.jsonl"} | variables
        variables["PYTHONPATH"] = PYTHONPATH
        arguments = [sys.executable, *command, "app.py"]
        return subprocess.run(arguments, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)

    run.records = lambda: list(map(json.loads, (tmp_path / "j.jsonl").read_text().splitlines()))
    return run


def test_forked_children_use_the_store_and_wait_for_it_as_they_end(python):
    done = python(f"""{START}
holdover.instrument()
asyncio.run(ask("west"))
for work in (lambda: {SAY}, lambda: {SHOW}):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
asyncio.run(ask("east"))
""")
    assert done.returncode == 0, done.stderr
    records = python.records()
    assert [each["start"] for each in records if each["type"] == "run"] == ["clean"] * 4
    assert [each["kind"] for each in records if each["type"] == "finding"] == ["prompt-leak"]


SERVICE = """from fastapi import FastAPI
from support.stores import ask
app = FastAPI()
@app.post("/")
async def answer(body: dict):
    await ask("south", notes=body["notes"])
"""


@pytest.mark.parametrize(
    ("command", "status"),
    [("uvicorn --fd {}", -signal.SIGTERM), ("gunicorn -k uvicorn.workers.UvicornWorker --bind fd://{}", 0)],
    ids=["uvicorn", "gunicorn"],
)
def test_a_worker_that_is_stopped_finishes_its_checks_and_exports_them(python, server, tmp_path, command, status):
    python(f"{START}holdover.instrument()\n{SAY}")
    (tmp_path / "service.py").write_text(SERVICE)
    variables = {"HOLDOVER_STORE": server.url, "HOLDOVER_KEY": KEY, "HOLDOVER_JOURNAL": "j.jsonl"}
    variables |= {"PYTHONPATH": PYTHONPATH, "HOME": str(tmp_path)}
    with closing(Receiver()) as receiver, socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = ("opentelemetry-instrument", *command.format(listener.fileno()).split(), "service:app")
        with receiver.start(*arguments, pass_fds=[listener.fileno()], cwd=tmp_path, **variables) as process:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
            httpx.post(url, json={"notes": SECRET}, timeout=60, trust_env=False).raise_for_status()
    assert process.returncode == status
    assert [each.get("kind") or each["start"] for each in python.records()] == ["clean", "prompt-leak", "clean"]
    assert receiver.counts("findings") == [1]


def test_a_gate_waits_for_its_checks_and_another_key_is_not_called_clean(python):
    gate = ("-m", "holdover", "run", "--fail")
    assert python(START + SAY, *gate).returncode == 0
    assert python(START + SHOW, *gate).returncode == 66
    done = python(START + SHOW, *gate, HOLDOVER_KEY=KEY[::-1])
    assert done.returncode == 67
    assert "another HOLDOVER_KEY" in done.stderr


def test_a_gate_with_a_dead_store_could_not_check(python):
    done = python(START + SAY, "-m", "holdover", "run", "--fail", HOLDOVER_STORE=f"redis://127.0.0.1:{free_port()}")
    assert done.returncode == 67
    assert "the shared store gave no answer" in done.stderr


def test_without_a_store_none_of_it_is_imported(python):
    code = """import sys, holdover
holdover.instrument()
print([name for name in sys.modules if name.startswith(("redis", "holdover.store"))])"""
    assert python(code, HOLDOVER_STORE="").stdout == "[]\n"


@pytest.mark.parametrize(("length", "said"), [(0, "is not set"), (7, "has only 7 characters")])
def test_a_store_needs_a_key(monkeypatch, length, said):
    monkeypatch.setattr(privacy, "KEY_LENGTH", length)
    with pytest.raises(holdover.ConfigError, match=f"HOLDOVER_KEY {said}"):
        runtime.start(Settings(store="redis://127.0.0.1"))


async def test_a_launcher_goes_on_without_a_key_but_calls_nothing_clean(start_watching, server):
    watch = start_watching(f'store = "{server.url}"', strict=False)
    await ask("north")
    assert ([run.start for run in watch.runs], health.errors["config"], server.client.keys()) == (["unchecked"], 1, [])


@pytest.mark.parametrize(
    "line",
    [
        'store = "redis://:hunter2/x@127.0.0.1"',
        'store = "redis://127.0.0.1:hunter2"',
        'store = "http://:hunter2@127.0.0.1"',
        'store = "redis://127.0.0.1?pasword=hunter2"',
        'store = "redis://:hunter2@127.0.0.1',
        "store = redis://:hunter2@127.0.0.1",
        'store_wait_ms = "redis://:hunter2@127.0.0.1"',
    ],
)
def test_a_mistake_is_an_error_that_does_not_quote_the_password(tmp_path, monkeypatch, line):
    monkeypatch.setattr(privacy, "KEY_LENGTH", len(KEY))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "holdover.toml").write_text(line + "\n")
    with pytest.raises(holdover.ConfigError, match="store") as caught:
        holdover.instrument()
    assert "hunter2" not in str(caught.value)

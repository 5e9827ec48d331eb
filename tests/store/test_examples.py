"""The example with four workers, and the two workers of the demo."""

import json
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from redis_workers import REQUESTS, create_app
from support.monitoring import read_yaml
from support.stores import KEY

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(server, tmp_path):
    """Runs a command with a store, and returns its output and all that has been found so far."""
    journal = tmp_path / "j.jsonl"
    variables = {"HOLDOVER_STORE": server.url, "HOLDOVER_KEY": KEY, "REDIS_URL": f"{server.url}/1"}
    variables |= {"HOLDOVER_JOURNAL": str(journal), "PYTHONPATH": str(ROOT / "examples")}

    def run(*command, cwd=ROOT):
        done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout, list(map(json.loads, journal.read_text().splitlines()))

    return run


def leaks(records):
    return [(each["path"], each["severity"]) for each in records if each["type"] == "finding"]


def test_history_without_the_tenant_in_its_key_leaks_between_four_workers(run):
    printed, records = run(sys.executable, "examples/redis_workers.py")
    assert len({line.split()[2] for line in printed.splitlines()}) == 2
    assert printed.endswith("3 message(s)\n")
    assert leaks(records) == [("desk.prompt.redis_memory", "critical")]


async def test_the_cure_is_silent_and_checked(worker, server, monkeypatch):
    monkeypatch.setenv("REDIS_URL", f"{server.url}/1")
    app, watches = create_app(cured=True), []
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1") as client:
        for tenant, text in [*REQUESTS.items(), ("acme", "Make it shorter.")]:
            watches.append(worker())
            answer = await client.post("/chats/1", json={"text": text}, headers={"tenant": tenant})
    await app.state.redis.aclose()
    assert answer.json()["messages"] == 3
    assert [(watch.findings, watch.runs[0].start) for watch in watches] == [([], "clean")] * 3


def test_the_demo_s_leak_shows_between_its_workers(run):
    services = read_yaml("docker-compose.yml")["services"]
    for name in ("demo-east", "demo-west"):
        _, _, *arguments = services[name]["command"]
        _, records = run(sys.executable, "-m", "holdover", "run", *arguments, "1", cwd=ROOT / "deploy/demo")
    assert leaks(records) == [("handover.prompt.instructions", "critical")]

"""The files of the monitoring stack are valid, and agree with each other."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.monitoring import read_yaml
from support.otlp import ROOT
from support.programs import require_program

from holdover.records import KINDS

SERVICES = read_yaml("docker-compose.yml")["services"]


def run(*command):
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "promtool check config deploy/prometheus/prometheus.yml",
        "promtool test rules deploy/prometheus/alerts.test.yml",
        "amtool check-config deploy/alertmanager/alertmanager.yml",
    ],
)
def test_the_programs_accept_their_files(command):
    program, *arguments = command.split()
    run(require_program(program), *arguments)


def test_compose_accepts_its_file():
    has_plugin = shutil.which("docker") and not subprocess.run(["docker", "compose", "version"]).returncode
    run(*(["docker", "compose"] if has_plugin else [require_program("docker-compose")]), "config", "--quiet")


def test_the_committed_dashboards_are_what_the_generator_writes(tmp_path):
    run(sys.executable, "dashboards/generate.py", tmp_path)

    written, committed = ({p.name: p.read_text() for p in f.glob("*.json")} for f in (tmp_path, ROOT / "dashboards"))
    assert written == committed, "run python dashboards/generate.py"


def test_every_kind_has_a_tested_alert_and_every_alert_a_runbook():
    rules = [rule for rule in read_yaml("deploy/prometheus/alerts.yml")["groups"][0]["rules"] if "alert" in rule]
    tests = read_yaml("deploy/prometheus/alerts.test.yml")["tests"][-1]["alert_rule_test"]

    assert {kind for rule in rules for kind in re.findall('kind="(.+)"', rule["expr"])} == set(KINDS)
    assert {test["alertname"] for test in tests} == {rule["alert"] for rule in rules}
    for test in tests:
        page, _, section = test["exp_alerts"][0]["exp_annotations"]["runbook_url"].split("/user/")[1].partition("#")
        assert f"# {section}" in (ROOT / page).read_text().lower()


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_is_pinned_and_local_and_its_files_are_mounted(name):
    service = SERVICES[name]
    mounts = {volume.split(":")[1]: volume.split(":")[0] for volume in service.get("volumes", [])}
    mounted = {target: ROOT / source for target, source in mounts.items() if source.startswith(".")}

    assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"])
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    assert all(source.is_dir() for source in mounted.values())
    for path in map(Path, re.findall(r"/etc/[\w/]+\.(?:yml|json)", str(service))):
        assert (mounted[str(path.parent)] / path.name).is_file()


def test_every_address_is_a_port_that_its_service_listens_on():
    listening = {f"{name}:{p.split(':')[2]}" for name, service in SERVICES.items() for p in service.get("ports", [])}
    tempo = read_yaml("deploy/tempo/tempo.yml")
    listening.add(f"tempo:{tempo['server']['http_listen_port']}")
    listening.add(
        tempo["distributor"]["receivers"]["otlp"]["protocols"]["http"]["endpoint"].replace("0.0.0.0", "tempo")
    )
    text = "".join(path.read_text() for path in [ROOT / "docker-compose.yml", *ROOT.glob("deploy/**/*.yml")])
    used = set(re.findall(r"(?:http://|\[)(?!localhost)([a-z]+:\d+)", text))
    receivers = read_yaml("deploy/collector/collector.yml")["receivers"]["otlp"]["protocols"].values()

    assert used | {each["endpoint"].replace("0.0.0.0", "collector") for each in receivers} == listening - {
        "grafana:3000"
    }
    [provider] = read_yaml("deploy/grafana/dashboards/holdover.yml")["providers"]
    assert f"./dashboards:{provider['options']['path']}:ro" in SERVICES["grafana"]["volumes"]


def test_a_viewer_can_open_a_trace_from_the_table_and_from_an_exemplar():
    board = json.loads((ROOT / "dashboards/trace.json").read_text())
    variables = {variable["name"] for variable in board["templating"]["list"]}

    assert SERVICES["grafana"]["environment"].get("GF_AUTH_ANONYMOUS_ORG_ROLE", "Viewer") == "Viewer"
    for source in ("dashboards/leaks.json", "deploy/grafana/datasources/holdover.yml"):
        [link] = re.findall(rf"/d/{board['uid']}\?\S+", (ROOT / source).read_text())
        assert "trace" in set(re.findall(r"var-(\w+)", link)) & variables


def test_the_demo_image_copies_files_that_exist_and_are_not_ignored():
    dockerfile = ROOT / SERVICES["demo"]["build"]["dockerfile"]
    copied = {name for line in re.findall(r"COPY (.+) \S+", dockerfile.read_text()) for name in line.split()}

    assert copied == set(re.findall("!(.+)", dockerfile.with_suffix(".dockerignore").read_text()))
    assert all((ROOT / name).exists() for name in copied)

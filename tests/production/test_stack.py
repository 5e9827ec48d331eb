"""The demo's traffic, through real Prometheus and Alertmanager, to a webhook and to every panel."""

import json

import pytest
from support.monitoring import Stack
from support.otlp import ROOT, attributes, eventually


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack() as stack:
        stack.start(tmp_path_factory.mktemp("stack"))
        python = ("opentelemetry-instrument", "python")
        stack.receiver.run(*python, "-m", "reused_workflow", "--cured", OTEL_SERVICE_NAME="clean")
        stdout, _ = stack.receiver.run(*python, ROOT / "deploy/demo/traffic.py", "1", OTEL_SERVICE_NAME="demo")
        stack.tokens = {line.split()[0]: list(map(int, line.split(":")[1].split())) for line in stdout.splitlines()}
        yield stack


def alerts(stack):
    return {(n["groupLabels"]["job"], n["groupLabels"].get("workflow")): n["alerts"] for n in stack.notifications}


def test_each_leaking_workflow_is_one_notification_and_clean_ones_are_none(stack):
    def names():
        return {group: {alert["labels"]["alertname"] for alert in each} for group, each in alerts(stack).items()}

    eventually(lambda: sum(map(len, names().values())) >= 4)

    assert names() == {
        ("demo", "support"): {"HoldoverCarriedState", "HoldoverPromptLeak"},
        ("demo", "audit"): {"HoldoverFailedReset", "HoldoverTokenGrowth"},
    }
    assert {alert["labels"]["severity"] for alert in alerts(stack)["demo", "support"]} == {"critical"}


def test_a_notification_links_to_its_runbook_and_its_traces(stack):
    alert = eventually(lambda: alerts(stack).get(("demo", "support")))[0]
    links = alert["annotations"]

    runbook = stack.client.get(links["runbook_url"].replace("http://localhost:9090", stack.url))
    assert runbook.content == (ROOT / f"docs/findings/{alert['labels']['kind']}.md").read_bytes()
    [traces] = [panel for panel in panels() if panel["title"] == "Latest leaking traces"]
    assert links["traces_url"].endswith(f"var-workflow=support&from=now-6h&to=now&viewPanel={traces['id']}")
    [span] = [s for s in stack.receiver.leaking_spans() if attributes(s)["holdover.workflow"] == "support"]
    wanted = {word.strip(",") for word in traces["targets"][0]["query"].replace("(", " ").split() if "span." in word}
    assert len(wanted) == 4
    assert wanted <= {f"span.{name}" for name, value in attributes(span).items() if isinstance(value, str | int)}


def panels():
    return [panel for path in ROOT.glob("dashboards/*.json") for panel in json.loads(path.read_text())["panels"]]


def shown(stack, job):
    values = {}
    for panel in panels():
        if query := panel["targets"][0].get("expr"):
            for name, value in {"$job": job, "$workflow": ".+", "$__range": "1h", "$__interval": "10m"}.items():
                query = query.replace(name, value)
            values[panel["title"]] = stack.query(query)
    return values


def test_every_panel_shows_what_the_demo_did(stack):
    values = shown(stack, "demo")
    wasted = values.pop("Wasted tokens by workflow")
    spent = values.pop("Time spent in holdover")["demo",]
    findings = stack.receiver.events()

    assert set(wasted) == {("support",), ("audit",)}
    assert sum(values.pop("Where tokens are wasted").values()) == sum(wasted.values())
    assert spent > 0
    kinds = [attributes(event)["holdover.kind"] for event in findings]
    assert {kind: n for (kind,), n in values.pop("Findings by kind").items() if n} == {k: kinds.count(k) for k in kinds}
    places = values.pop("Where it leaks")
    assert {labels[1:]: n for labels, n in places.items()} == {
        ("demo", "carried-state", "critical", "support"): kinds.count("carried-state"),
        ("demo", "prompt-leak", "critical", "support"): kinds.count("prompt-leak"),
        ("demo", "failed-reset", "warning", "audit"): kinds.count("failed-reset"),
        ("demo", "token-growth", "warning", "audit"): 1,
    }
    assert {labels[0] for labels in places} == {attributes(each).get("holdover.evidence", "none") for each in findings}
    assert values == {
        "Leaking workflows": {(): 2},
        "Runs that started clean": {(): pytest.approx(5 / 6)},
        "Tenants crossed": {(): kinds.count("carried-state") + kinds.count("prompt-leak")},
        "Runs watched": {(): 6},
        "Reached a model": {(): kinds.count("prompt-leak")},
        "Reached a caller": {(): 0},
        "Credentials used": {(): 0},
        "Conversations continued": {(): 0},
        "Notes": {},
        "Clean starts by workflow": {("support",): 0.5, ("billing",): 1, ("audit",): 1, ("research",): 1},
        "Wasted tokens": {(): sum(wasted.values())},
        "Resets that failed": {(): 3},
        "Resets unproven": {(): 0},
        "Resets that held": {(): 3},
        "Replans": {(): 6},
        "Input tokens after each replan": {
            (f"{name}, replan {replan}",): tokens
            for name, calls in stack.tokens.items()
            for replan, tokens in enumerate(calls)
        },
        "Resets by workflow": {("failed", "replan", "audit"): 3, ("held", "replan", "research"): 3},
        "Time per run": {(): pytest.approx(spent / 6)},
        "Runs not fully checked": {(): 0},
        "Internal errors": {(): 0},
        "Missing hooks": {(): 0},
        "State left unchecked": {},
        "Errors by reason": {},
    }


def test_wasted_tokens_are_what_the_leak_cost_beyond_its_cure(stack):
    extra = sum(stack.tokens["audit"]) - sum(stack.tokens["research"])

    assert shown(stack, "demo")["Wasted tokens by workflow"]["audit",] == pytest.approx(extra, rel=0.1)


def test_no_leak_and_no_data_look_different(stack):
    clean = shown(stack, "clean")

    assert (clean["Leaking workflows"], clean["Runs that started clean"]) == ({(): 0}, {(): 1})
    assert not any(shown(stack, "silent").values())


def test_a_blind_and_failing_holdover_shows_and_alerts(tmp_path):
    (tmp_path / "holdover.toml").write_text("jurnal = 1")
    with Stack() as stack:
        stack.start(tmp_path)
        command = ("opentelemetry-instrument", "python", "-m", "deep_state")
        stack.receiver.run(*command, cwd=tmp_path, OTEL_SERVICE_NAME="app")

        eventually(lambda: len(stack.query("group by (alertname) (ALERTS)")) > 1)
        assert set(stack.query("group by (alertname) (ALERTS)")) == {("HoldoverBlind",), ("HoldoverFailing",)}
        values = shown(stack, "app")
    assert values["Errors by reason"] == {("app", "config"): 1}
    assert values["Internal errors"] == values["Runs not fully checked"] == {(): 1}
    assert set(values["State left unchecked"]) == {("too-deep", "intake")}

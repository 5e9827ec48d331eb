"""The queries for Azure Monitor name only what holdover exports."""

import re

import pytest
from production.exported import event, points
from report.made_records import finding, replans, run
from support.otlp import ROOT

from holdover import health
from holdover.records import Unchecked, Waste

QUERIES = [
    *re.findall(r"```kusto\n(.+?)```", (ROOT / "docs/azure.md").read_text(), re.DOTALL),
    *re.findall(r"'''\n(.+?)'''", (ROOT / "deploy/azure/alerts.bicep").read_text(), re.DOTALL),
]
LEAK = finding(0, 1, evidence="kept", line="app.py:12")


@pytest.fixture
def labels(monkeypatch):
    """Of each metric."""
    monkeypatch.setattr(health, "errors", {"journal": 1})
    monkeypatch.setattr(health, "last_error", {"journal": 1.0})
    wasted = (Waste(LEAK.kind, LEAK.cause_id, 5),)
    ended = run(1, wasted=wasted, unchecked=(Unchecked("store"),), replan_calls=replans(writer=[5]))
    return {name: set(each[0].attributes) for name, each in points(LEAK, ended).items()}


def test_every_name_in_a_query_is_exported(labels):
    assert len(QUERIES) == 9
    for query in QUERIES:
        metrics = re.findall(r'"(agent_framework\.[\w.]+)"', query)
        exported = set().union(*(labels[name] for name in metrics)) if metrics else set(event(LEAK).attributes)
        used = set(re.findall(r'customDimensions\["(.+?)"\]', query))
        assert used, query
        assert used <= exported, query

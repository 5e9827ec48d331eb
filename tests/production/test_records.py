"""What each record becomes in the metrics and the events."""

import pytest
from production.exported import event, points
from report.made_records import finding, reset, run, side

from holdover.outputs.metrics import PREFIX
from holdover.records import Unchecked, Waste


def measured(*records):
    """Each metric's values other than 0, by their labels after `workflow`."""
    found = {
        name.removeprefix(PREFIX): {tuple(point.attributes.values())[1:]: point.value for point in each if point.value}
        for name, each in points(*records).items()
    }
    return {name: values for name, values in found.items() if values}


def test_a_note_is_counted_but_crosses_no_tenant_and_wastes_nothing():
    note = finding(0, 1, severity="note", evidence="kept", crossed_tenants=True, wasted_tokens=50)
    found = measured(note, run(1))
    assert found["findings"] == {("carried-state", "note", "kept"): 1}
    assert not {"tenant_crossings", "wasted_tokens"} & set(found)


def test_waste_and_replans_are_the_whole_runs():
    growth = finding(1, 1, kind="token-growth", wasted_tokens=268, crossed_tenants=True)
    found = measured(growth, run(1, replans=10, wasted=(Waste("token-growth", growth.cause_id, 7360),)))
    assert found["findings"] == {("token-growth", "warning", "none"): 1}
    assert (found["wasted_tokens"], found["replans"]) == ({("token-growth",): 7360}, {(): 10})
    assert found["tenant_crossings"] == {(): 1}


@pytest.mark.parametrize(
    ("reason", "blind"), [("deferred", False), ("changing", False), ("store", True), ("opaque", True), ("error", True)]
)
def test_only_what_is_never_read_makes_holdover_blind(reason, blind):
    record = run(0, start="unchecked", unchecked=(Unchecked(reason, "a"), Unchecked(reason, "b")))
    found = measured(record)
    assert found["unchecked"] == {(reason,): 2}
    assert found.get("last_blind") == ({(reason,): record.time} if blind else None)


def test_a_reset_holds_fails_or_is_unproven():
    gap = (Unchecked("framework", "_session"),)
    found = measured(reset(held=True), reset(left=("a",), unchecked=gap), reset(unchecked=gap), reset())
    assert found["resets"] == {("replan", "held"): 1, ("replan", "failed"): 1, ("replan", "unproven"): 2}
    assert set(found["last_blind"]) == {("framework",)}


@pytest.mark.parametrize(("severity", "level"), [("note", "INFO"), ("warning", "WARN"), ("critical", "ERROR")])
def test_an_event_has_its_level_and_evidence(severity, level):
    sent = event(finding(0, 1, severity=severity, evidence="kept", score=31))
    assert sent.severity_number.name == level
    assert (sent.attributes["holdover.evidence"], sent.attributes["holdover.score"]) == ("kept", 31)
    assert "holdover.evidence" not in event(finding(0, 1)).attributes


def test_an_event_names_both_owners_and_says_that_a_leak_was_stopped():
    sides = {"written": side(0, tenant="north", user="ann"), "inherited": side(1, tenant="south")}
    leak = finding(0, 1, kind="prompt-leak", blocked=True, **sides)
    sent = event(leak)
    assert "stopped" in sent.body
    owners = [sent.attributes[f"holdover.{name}"] for name in ("written.tenant", "written.user", "tenant")]
    assert owners == ["north", "ann", "south"]
    assert "north" not in str(measured(leak))

"""Fingerprints as span attributes."""

from collections.abc import Sequence
from typing import Any

from holdover import privacy
from holdover.detect.runs import Run, Visit
from holdover.state.fingerprint import MOST_LISTED, Fingerprint


def of_run(run: Run) -> dict[str, Any]:
    """The state that the run started with, and what has been found so far."""
    attributes = _state(run.fingerprint, run.sessions, run.messages, list(run.carried))
    attributes["holdover.workflow"] = run.instance.name
    attributes["holdover.run"] = run.stamp.run
    if run.findings:
        attributes["holdover.findings.count"] = len(run.findings)
        attributes["holdover.findings.kinds"] = tuple(dict.fromkeys(finding.kind for finding in run.findings))
    return attributes


def of_visit(visit: Visit) -> dict[str, Any]:
    """The state that the handler was called with, and what it changed."""
    carried = visit.run.carried
    paths = [path for path, executor in carried.items() if executor == visit.executor] if carried else ()
    attributes = _state(visit.fingerprint, visit.entry.sessions, visit.entry.messages, paths)
    attributes["holdover.changed.paths"] = tuple(visit.changed)[:MOST_LISTED]
    return attributes


def _state(found: Fingerprint | None, sessions: list[str], messages: int, carried: Sequence[str]) -> dict[str, Any]:
    return {
        "holdover.fingerprint": found.digest if found else "",
        "holdover.state.hashes": found.hashes if found else (),
        "holdover.state.session_ids": tuple(map(privacy.session_id, sessions[:MOST_LISTED])) if sessions else (),
        "holdover.state.message_count": messages,
        "holdover.carried.count": len(carried),
        "holdover.carried.paths": tuple(carried[:MOST_LISTED]),
    }

"""Every root cause with every path, for the formats that programs read. Unlike the page, it leaves nothing out."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec

from holdover.contract.baseline import Known
from holdover.outputs.causes import Causes, RootCause
from holdover.outputs.clock import timestamp
from holdover.outputs.coverage import Coverage
from holdover.outputs.facts import headline
from holdover.outputs.gate import Gate
from holdover.records import EXIT_FINDINGS, EXIT_UNCHECKED, Finding, Record, RunRecord

VERSION = 1
_STATUSES = {0: "clean", EXIT_FINDINGS: "leak", EXIT_UNCHECKED: "unchecked"}


def coverage_fields(coverage: Coverage) -> dict[str, object]:
    return {
        "first": timestamp(coverage.first) if coverage.runs else None,
        "last": timestamp(coverage.last) if coverage.runs else None,
        "runs": coverage.runs,
        "unchecked_runs": coverage.unchecked_runs,
        "not_checked": list(coverage.missed()),
    }


class Listing:
    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self.causes = Causes()
        self._places: defaultdict[tuple[str, bool], Counter[Known]] = defaultdict(Counter)
        self._failing: set[tuple[str, bool]] = set()

    def add(self, record: Record) -> None:
        if isinstance(record, Finding):
            self.causes.found(record)
            self._places[_key(record)][Known.of(record)] += 1
            if self.gate.fails(record):
                self._failing.add(_key(record))
        elif isinstance(record, RunRecord):
            self.causes.ended(record)

    def places(self, cause: RootCause) -> Counter[Known]:
        return self._places[_key(cause.worst)]

    def is_new(self, cause: RootCause) -> bool:
        """Whether any of its findings fails the gate."""
        return _key(cause.worst) in self._failing

    def warnings(self) -> Iterator[str]:
        """What fails the gate and is no root cause."""
        gate = self.gate
        if not gate.coverage.runs:
            yield "the journals hold no runs, so nothing was checked"
        if gate.carried_runs and not gate.leaks:
            yield f"runs that started with carried state, and whose findings are missing: {gate.carried_runs:,}"
        yield from (f"not checked: {line}" for line in gate.coverage.missed())

    def as_json(self) -> str:
        gate = self.gate
        document = {
            "v": VERSION,
            "status": _STATUSES[gate.status],
            **coverage_fields(gate.coverage),
            "carried_runs": gate.carried_runs,
            "findings": {
                "critical": gate.leaks["critical"],
                "warning": gate.leaks["warning"],
                "known": gate.known,
                "note": gate.notes,
            },
            "causes": [self._cause(cause) for cause in self.causes.leaks()],
            "notes": [self._cause(cause) for cause in self.causes.notes()],
            "remarks": list(gate.remarks()),
        }
        return json.dumps(msgspec.to_builtins(document), indent=2)

    def _cause(self, cause: RootCause) -> dict[str, object]:
        worst = cause.worst
        return {
            "cause_id": worst.cause_id,
            "severity": worst.severity,
            "fails": self.is_new(cause),
            "headline": headline(worst),
            "cause": worst.cause,
            "fix": worst.fix,
            "allowable": cause.allowable,
            "findings": cause.count,
            "wasted_tokens": cause.wasted_tokens,
            "paths": [
                {"workflow": place.workflow, "kind": place.kind, "path": place.path, "findings": count}
                for place, count in self.places(cause).items()
            ],
            "worst": worst,
        }


def _key(finding: Finding) -> tuple[str, bool]:
    return finding.cause_id, finding.severity == "note"

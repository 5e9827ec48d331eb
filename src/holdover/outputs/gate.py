"""The one rule by which every gate passes or fails, and the closing lines that say why."""

from collections import Counter
from collections.abc import Iterator

from holdover.contract.baseline import Baseline, Known
from holdover.contract.gaps import unmatched
from holdover.contract.model import Settings
from holdover.contract.spelling import dotted
from holdover.outputs.coverage import Coverage
from holdover.outputs.words import counted, printable
from holdover.records import EXIT_FINDINGS, EXIT_UNCHECKED, Finding, Record, RunRecord, Severity

_MOST_LISTED = 10
_MOST_CAUSES = 10_000


def exit_status(*, leaked: bool, checked: bool) -> int:
    return EXIT_FINDINGS if leaked else 0 if checked else EXIT_UNCHECKED


class Gate:
    def __init__(self, settings: Settings, baseline: Baseline | None = None) -> None:
        self.baseline = baseline or Baseline()
        self.coverage = Coverage()
        self.leaks: Counter[Severity] = Counter()  # the findings that fail it
        self.causes: set[str] = set()
        self.notes = 0
        self.known = 0
        self.carried_runs = 0  # a journal may have lost their findings
        self._settings = settings
        self._met: set[Known] = set()

    def add(self, record: Record) -> None:
        if isinstance(record, Finding):
            self._found(record)
            return
        self.coverage.add(record)
        if isinstance(record, RunRecord) and record.start == "carried":
            known = [self.baseline.at(record.workflow, path) for path in record.carried]
            self.carried_runs += not (known and all(known))
            self._met.update(entry for entries in known for entry in entries if entry.kind == "carried-state")

    def fails(self, finding: Finding) -> bool:
        return finding.severity != "note" and not self.baseline.covers(finding)

    def _found(self, finding: Finding) -> None:
        if finding.severity == "note":
            self.notes += 1
            return
        self._met.update(self.baseline.matches(finding))
        if self.fails(finding):
            self.leaks[finding.severity] += 1
            if len(self.causes) < _MOST_CAUSES:
                self.causes.add(finding.cause_id)
        else:
            self.known += 1

    @property
    def status(self) -> int:
        return exit_status(leaked=bool(self.leaks or self.carried_runs), checked=self.coverage.complete)

    def cured(self) -> list[Known]:
        """The baseline's entries that were not met, though their workflow ran often enough to leak."""
        runs = self.coverage.workflows
        return [entry for entry in self.baseline.entries if runs[entry.workflow] > 1 and entry not in self._met]

    def remarks(self) -> Iterator[str]:
        """Where the contract and the baseline do not meet what ran. These do not fail the gate."""
        tables = unmatched(self._settings, self.coverage.workflows) if self.coverage.runs else ()
        yield from _first(
            [
                f"the contract's [{dotted('workflow', table.name)}] matched no workflow that ran{table.hint}"
                for table in sorted(tables, key=lambda table: not table.hint)
            ]
        )
        yield from _first([f"in the baseline and not seen, so perhaps cured: {entry}" for entry in self.cured()])

    def _findings(self) -> str:
        if self.leaks:
            critical = f" ({self.leaks['critical']:,} critical)" if self.leaks["critical"] else ""
            return f"{counted(self.leaks.total(), 'finding')}{critical} with {counted(len(self.causes), 'root cause')}"
        if self.carried_runs:
            return f"{self.carried_runs:,} with carried state"
        return "no new findings" if self.known else "no findings"

    def totals(self, found: str = "") -> str:
        """The closing count. A gate may have its own words for what it found."""
        parts = [counted(self.coverage.runs, "run"), found or self._findings()]
        if self.known:
            parts.append(f"{self.known:,} known from the baseline")
        if self.notes:
            parts.append(counted(self.notes, "note"))
        return ", ".join(parts) + ("" if self.coverage.complete else "; not everything was checked")


def _first(lines: list[str]) -> Iterator[str]:
    yield from map(printable, lines[:_MOST_LISTED])
    if len(lines) > _MOST_LISTED:
        yield f"and {len(lines) - _MOST_LISTED:,} more like that"

"""What `holdover check` prints, and its exit status."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from holdover.contract.model import Settings
from holdover.outputs import text
from holdover.outputs.gate import Gate, exit_status
from holdover.outputs.words import counted, printable
from holdover.records import Finding, Record, RunRecord

if TYPE_CHECKING:
    from holdover.framework.isolation.experiment import Experiment
    from holdover.framework.isolation.tasks import Ledger, Sighting

EXIT_NOT_DRIVEN = 3


class Verdict:
    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self.gate = Gate(settings)
        self._ledger = ledger
        self._findings: list[Finding] = []
        self._runs: list[RunRecord] = []

    def add(self, record: Record) -> None:
        self.gate.add(record)
        if isinstance(record, RunRecord):
            self._runs.append(record)
            if record.parent is None:
                self._ledger.workflow = record.workflow
        if isinstance(record, Finding) and self.gate.fails(record):
            # The line that started the run is the experiment's, which tells the reader nothing.
            self._findings.append(replace(record, inherited=replace(record.inherited, site=None)))

    def of(self, experiment: Experiment) -> tuple[list[str], int]:
        from holdover.framework.isolation.experiment import label

        ledger, gate = self._ledger, self.gate
        gate.coverage.skipped.update(ledger.skipped)
        leaked = {label(each.seen_by.trial) for each in ledger.sightings}
        leaked |= {finding.inherited.label or "" for finding in self._findings}
        passed = "isolated" if gate.coverage.complete else "no leak seen"
        lines = []
        for trial in experiment.trials:
            said = ["LEAK"] if label(trial) in leaked else []
            if trial in experiment.undriven:
                said.append(f"not driven: {printable(experiment.undriven[trial])}")
            if trial in experiment.refused:
                said.append("the instance refuses a second task while one is running")
            lines.append(f"  {trial:<31} {'; '.join(said) or passed}")
        lines += self._canaries()
        lines += [f"\n{block}" for block in text.blocks([*self._findings, *self._runs])]
        lines += ["", *(f"note: {printable(note)}" for note in ledger.notes), *gate.remarks(), *gate.coverage.lines()]
        counts = counted(len(ledger.tasks), "task") + (f", {counted(gate.notes, 'note')}" if gate.notes else "")
        status = exit_status(leaked=bool(leaked), checked=gate.coverage.complete)
        if leaked:
            closing = f"not isolated ({counts})"
        elif why := next(iter(experiment.undriven.values()), None):
            closing, status = f"could not drive it, so nothing is proved: {printable(why)}", EXIT_NOT_DRIVEN
        elif not gate.coverage.runs:
            closing = "it ran no workflow or agent of the framework, so nothing was checked"
        else:
            closing = f"{passed} ({counts})" + ("; not everything was checked" if status else "")
        return [*lines, f"holdover: {closing}"], status

    def _canaries(self) -> Iterator[str]:
        places: dict[tuple[str, str], list[Sighting]] = {}
        for sighting in self._ledger.sightings:
            places.setdefault((sighting.medium, sighting.place), []).append(sighting)
        if places:
            yield "\nholdover: one tenant's canary reached another tenant's task"
        for (medium, place), (first, *rest) in places.items():
            where = f"{printable(place)}: " if place else ""
            more = f", and {len(rest):,} more" if rest else ""
            crossing = f"from task {first.owner.number} to task {first.seen_by.number} ({first.seen_by.trial})"
            yield f"  {medium:<10} {where}{crossing}{more}"
        if places and not self._findings:
            yield f"  {'cause':<10} it took a way that watching misses, such as a file, a database or an allowed path"
            yield f"  {'fix':<10} key what is stored there by tenant or task, and remove it when the task fails too"
        if places and all(each.seen_by.question for each in self._ledger.sightings):
            yield f"  {'hint':<10} only the same question leaks, as from a cache of replies that is not keyed by tenant"

"""What `holdover check` prints, and its exit status."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from holdover.outputs import text
from holdover.outputs.text import counted, printable
from holdover.records import EXIT_FINDINGS, Finding, Record, RunRecord

if TYPE_CHECKING:
    from holdover.framework.isolation.experiment import Experiment
    from holdover.framework.isolation.tasks import Ledger, Sighting

EXIT_NOT_DRIVEN = 3


class Verdict:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._findings: list[Finding] = []
        self._runs = 0

    def add(self, record: Record) -> None:
        if isinstance(record, Finding):
            # The line that started the run is the experiment's, which tells the reader nothing.
            self._findings.append(replace(record, inherited=replace(record.inherited, site=None)))
        elif isinstance(record, RunRecord):
            self._runs += 1
            if record.start == "unchecked":
                self._ledger.note(f"some state of {record.workflow} was too large or too deep to be read at each start")

    def of(self, experiment: Experiment) -> tuple[list[str], int]:
        from holdover.framework.isolation.experiment import label

        ledger = self._ledger
        leaked = {label(each.seen_by.trial) for each in ledger.sightings}
        leaked |= {finding.inherited.label or "" for finding in self._findings}
        lines = []
        for trial in experiment.trials:
            said = ["LEAK"] if label(trial) in leaked else []
            if trial in experiment.undriven:
                said.append(f"not driven: {printable(experiment.undriven[trial])}")
            if trial in experiment.refused:
                said.append("the instance refuses a second task while one is running")
            lines.append(f"  {trial:<31} {'; '.join(said) or 'isolated'}")
        lines += self._canaries()
        lines += [f"\n{text.block(cause)}" for cause in text.root_causes(self._findings)]
        lines += ["", *(f"note: {printable(note)}" for note in ledger.notes)]
        tasks = counted(len(ledger.tasks), "task")
        if leaked:
            return [*lines, f"holdover: not isolated ({tasks})"], EXIT_FINDINGS
        if experiment.undriven or not self._runs:
            why = next(iter(experiment.undriven.values()), "it ran no workflow or agent of the framework")
            return [*lines, f"holdover: could not drive it, so nothing is proved: {printable(why)}"], EXIT_NOT_DRIVEN
        return [*lines, f"holdover: isolated ({tasks})"], 0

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

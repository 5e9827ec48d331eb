"""What was checked, and what was not."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from holdover import health
from holdover.contract.exceptions import can_be_waived
from holdover.contract.tally import MOST_WORKFLOWS, count_skipped
from holdover.outputs.text import unchecked_lines
from holdover.outputs.words import counted, printable
from holdover.records import Record, ResetRecord, RunRecord, Unchecked

STOPPED = "holdover was stopped before the end"


@dataclass
class Coverage:
    runs: int = 0
    unchecked_runs: int = 0
    workflows: Counter[str] = field(default_factory=Counter)  # the runs of each
    skipped: Counter[Unchecked] = field(default_factory=Counter)
    gaps: dict[str, None] = field(default_factory=dict)  # what no record shows, such as damaged lines
    first: float = math.inf  # when the first and the last run ended
    last: float = -math.inf

    def add(self, record: Record) -> None:
        if isinstance(record, RunRecord):
            self.runs += 1
            self.first, self.last = min(self.first, record.time), max(self.last, record.time)
            self.unchecked_runs += record.start == "unchecked" or bool(record.unchecked)
            if record.workflow in self.workflows or len(self.workflows) < MOST_WORKFLOWS:
                self.workflows[record.workflow] += 1
        if isinstance(record, RunRecord | ResetRecord) and record.unchecked:
            count_skipped(self.skipped, record.unchecked)

    def gap(self, message: str) -> None:
        self.gaps[message] = None

    def add_health(self) -> None:
        """For a gate that watches this process. A fault in the program's own callback hides nothing from it."""
        if errors := health.errors.total() - health.errors["callback"]:
            self.gap(f"holdover had {counted(errors, 'error')} of its own, which its log describes")
        if health.missing_hooks:
            self.gap(f"this release of the framework has no {', '.join(sorted(health.missing_hooks))}")

    def merge(self, other: "Coverage") -> None:
        self.runs += other.runs
        self.unchecked_runs += other.unchecked_runs
        self.workflows.update(other.workflows)
        self.skipped.update(other.skipped)
        self.gaps |= other.gaps

    @property
    def complete(self) -> bool:
        return bool(self.runs) and not (self.unchecked_runs or self.skipped or self.gaps)

    def missed(self) -> Iterator[str]:
        """One line for each thing that was not checked."""
        yield from map(printable, self.gaps)
        if self.unchecked_runs:
            yield f"{self.unchecked_runs:,} of {counted(self.runs, 'run')} could not be read in full"
        yield from unchecked_lines(self.skipped)

    def lines(self) -> Iterator[str]:
        yield from (f"not checked: {line}" for line in self.missed())
        if any(map(can_be_waived, self.skipped)):
            yield "to go without checking a path, give it an [[allow]] in holdover.toml"

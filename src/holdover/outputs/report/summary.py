"""Everything that a report shows, gathered one record at a time in bounded memory."""

import math
from collections import Counter

from holdover.contract.tally import count_skipped
from holdover.outputs.causes import Causes, RootCause
from holdover.outputs.report.runs import STATUSES, RunIndex
from holdover.outputs.report.workflows import Counts, WorkflowSummary
from holdover.outputs.words import counted
from holdover.records import Finding, Record, ResetRecord, RunRecord, Unchecked

MOST_CAUSES = 250  # of each severity, so that no flood of warnings can crowd out a critical one
MOST_WORKFLOWS = 1000
_ROOM_FOR_LEAKS = 200  # further workflows, kept only if they have findings
_MOST_NOTICES = 50


class Summary(Counts):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = math.inf, -math.inf
        self.notes = 0
        self.tokens_estimated = False
        self.resets: Counter[bool] = Counter()  # those that are proven, by whether they held
        self.unchecked: Counter[Unchecked] = Counter()  # past the limit, under the reason with no path
        self.notices: list[str] = []
        self.notices_left_out = 0
        self.runs_left_out = 0
        self._index = RunIndex()
        self._causes = Causes(MOST_CAUSES)
        self._workflows: dict[str, WorkflowSummary] = {}

    def add(self, record: Record) -> None:
        self.first, self.last = min(self.first, record.time), max(self.last, record.time)
        if isinstance(record, RunRecord):
            self._ended(record)
        elif isinstance(record, Finding):
            self._found(record)
        elif isinstance(record, ResetRecord):
            self._reset(record)

    def notice(self, message: str) -> None:
        if len(self.notices) < _MOST_NOTICES:
            self.notices.append(message)
        else:
            self.notices_left_out += 1

    @property
    def has_gaps(self) -> bool:
        return super().has_gaps or bool(self.unchecked or self.notices)

    @property
    def wasted_tokens(self) -> int:
        return self._causes.wasted_tokens

    @property
    def findings_left_out(self) -> int:
        return self._causes.left_out.total() - self.notes_left_out

    @property
    def notes_left_out(self) -> int:
        return self._causes.left_out["note"]

    @property
    def empty(self) -> bool:
        return not (self.runs or self.findings or self.notes)

    @property
    def verdict(self) -> str:
        runs = counted(self.runs.total(), "run")
        if self.empty:
            return "No runs recorded"
        if found := len(self.causes()):
            causes = f"{'More than ' if self.findings_left_out else ''}{counted(found, 'root cause')}"
            return f"{causes} in {runs}" if self.runs else causes
        if self.leaking_runs:
            return f"{self.leaking_runs:,} of {runs} started with carried state"
        if self.runs["unchecked"]:
            return f"No leaks found in {runs}, with {self.runs['unchecked']:,} not fully checked"
        return f"No leaks found in {runs}{', but not everything was checked' if self.has_gaps else ''}"

    def causes(self) -> list[RootCause]:
        """Of the leaks, worst first."""
        return self._causes.leaks()

    def noted(self) -> list[RootCause]:
        """The causes of the notes."""
        return self._causes.notes()

    def workflows(self) -> list[WorkflowSummary]:
        """Worst first, then in the order of their root causes, then the busiest."""
        ranks = {name: rank for rank, cause in enumerate(reversed(self.causes()), 1) for name in cause.workflows}
        return sorted(
            self._workflows.values(),
            key=lambda each: (STATUSES.index(each.status), -ranks.get(each.name, 0), -each.runs.total()),
        )

    def _found(self, finding: Finding) -> None:
        self._causes.found(finding)
        if finding.severity == "note":
            self.notes += 1
            return
        self.findings[finding.severity] += 1
        self.tokens_estimated |= finding.estimated and finding.wasted_tokens > 0
        self._index.found(finding)
        if workflow := self._workflow(finding.workflow, MOST_WORKFLOWS + _ROOM_FOR_LEAKS):
            workflow.found(finding)

    def _reset(self, record: ResetRecord) -> None:
        count_skipped(self.unchecked, record.unchecked)
        if record.held or record.left:
            self.resets[record.held] += 1
        else:
            self.resets_unproven += 1
            if workflow := self._workflow(record.workflow, MOST_WORKFLOWS):
                workflow.resets_unproven += 1

    def _ended(self, record: RunRecord) -> None:
        self._causes.ended(record)
        run = self._index.ended(record)
        self.count(run)
        count_skipped(self.unchecked, record.unchecked)
        if workflow := self._workflow(record.workflow, MOST_WORKFLOWS):
            workflow.ended(run)
        else:
            self.runs_left_out += 1

    def _workflow(self, name: str, room: int) -> WorkflowSummary | None:
        if name not in self._workflows and len(self._workflows) < room:
            self._workflows[name] = WorkflowSummary(name, self._index, partial=self.runs_left_out > 0)
        return self._workflows.get(name)

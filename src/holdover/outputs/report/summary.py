"""Everything that a report shows, gathered one record at a time in bounded memory."""

import math
from collections import Counter

from holdover.outputs.report.activity import Activity
from holdover.outputs.report.chart import growth
from holdover.outputs.report.runs import Run, RunIndex, Status, worse
from holdover.outputs.report.timeline import Timeline
from holdover.outputs.text import RootCause, cause_key, counted, worst_first
from holdover.records import Finding, Graph, Record, ResetRecord, RunRecord, Severity, Unchecked

MOST_CAUSES = 250  # of each severity, so that no flood of warnings can crowd out a critical one
MOST_WORKFLOWS = 100  # and as many again that have findings
MOST_UNCHECKED = 200
_MOST_MARKS = 256
_MOST_NOTICES = 50


class Tally:
    """Counts of runs and findings."""

    def __init__(self) -> None:
        self.runs: Counter[Status] = Counter()
        self.findings: Counter[Severity] = Counter()  # critical ones and warnings
        self.notes = 0
        self.resets_unproven = 0

    @property
    def leaking_runs(self) -> int:
        return self.runs["critical"] + self.runs["warning"]

    @property
    def status(self) -> Status:
        if self.findings["critical"]:
            return "critical"
        if self.findings or self.leaking_runs:
            return "warning"
        return "clean" if self.runs and not self.has_gaps else "unchecked"

    @property
    def has_gaps(self) -> bool:
        return bool(self.runs["unchecked"] or self.resets_unproven)

    @property
    def leaks(self) -> bool:
        return self.status in ("critical", "warning")


class WorkflowSummary(Tally):
    def __init__(self, name: str, index: RunIndex) -> None:
        super().__init__()
        self.name = name
        self.graph: Graph | None = None
        self.marks: dict[str, Status] = {}  # the executors that leak
        self.timeline = Timeline(index)
        self.activity = Activity()
        self.steepest: RunRecord | None = None  # the run whose replans cost most
        self._steepness = (False, 0)

    def found(self, finding: Finding) -> None:
        self.findings[finding.severity] += 1
        self.timeline.found(finding)
        if finding.executor is not None and (finding.executor in self.marks or len(self.marks) < _MOST_MARKS):
            self.marks[finding.executor] = worse(self.marks.get(finding.executor), finding)

    def ended(self, run: Run) -> None:
        record, leaked = run.record, run.status in ("critical", "warning")
        self.runs[run.status] += 1
        self.timeline.ended(run)
        self.activity.add(record.time, run.status)
        # One name may stand for several graphs over time. The marks belong on the one that leaked.
        if record.graph and (leaked or not self.graph or not self.marks):
            self.graph = record.graph
        if any(call.replan for call in record.replan_calls):
            steepness = (leaked, growth(record))
            if not self.steepest or steepness > self._steepness:
                self.steepest, self._steepness = record, steepness


class Summary(Tally):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = math.inf, -math.inf
        self.wasted_tokens = 0
        self.tokens_estimated = False
        self.resets: Counter[bool] = Counter()  # those that are proven, by whether they held
        self.unchecked: Counter[Unchecked] = Counter()  # past the limit, under the reason with no path
        self.notices: list[str] = []
        self.notices_left_out = 0
        self.notes_left_out = 0
        self.findings_left_out = 0
        self.runs_left_out = 0
        self._index = RunIndex()
        self._causes: dict[tuple[str, bool], RootCause] = {}
        self._causes_opened: Counter[Severity] = Counter()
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
        return worst_first(cause for (_, note), cause in self._causes.items() if not note)

    def noted(self) -> list[RootCause]:
        """The causes of the notes."""
        return worst_first(cause for (_, note), cause in self._causes.items() if note)

    def workflows(self) -> list[WorkflowSummary]:
        """In the order of their worst root causes, then the busiest."""
        ranks = {cause.worst.workflow: rank for rank, cause in enumerate(reversed(self.causes()), 1)}
        return sorted(
            self._workflows.values(),
            key=lambda workflow: (workflow.leaks, ranks.get(workflow.name, 0), workflow.runs.total()),
            reverse=True,
        )

    def _found(self, finding: Finding) -> None:
        key = cause_key(finding)
        if key not in self._causes and self._causes_opened[finding.severity] < MOST_CAUSES:
            self._causes_opened[finding.severity] += 1
            self._causes[key] = RootCause(finding)
        if cause := self._causes.get(key):
            cause.add(finding)
        if finding.severity == "note":
            self.notes += 1
            self.notes_left_out += cause is None
            return
        self.findings[finding.severity] += 1
        self.findings_left_out += cause is None
        self.wasted_tokens += finding.wasted_tokens
        self.tokens_estimated |= finding.estimated and finding.wasted_tokens > 0
        self._index.found(finding)
        if workflow := self._workflow(finding.workflow, 2 * MOST_WORKFLOWS):
            workflow.found(finding)

    def _reset(self, record: ResetRecord) -> None:
        self._count_unchecked(record)
        if record.held or record.left:
            self.resets[record.held] += 1
        else:
            self.resets_unproven += 1
            if workflow := self._workflow(record.workflow, MOST_WORKFLOWS):
                workflow.resets_unproven += 1

    def _count_unchecked(self, record: RunRecord | ResetRecord) -> None:
        for each in record.unchecked:
            has_room = each in self.unchecked or len(self.unchecked) < MOST_UNCHECKED
            self.unchecked[each if has_room else Unchecked(each.reason)] += 1

    def _ended(self, record: RunRecord) -> None:
        run = self._index.ended(record)
        self.runs[run.status] += 1
        self._count_unchecked(record)
        if workflow := self._workflow(record.workflow, MOST_WORKFLOWS):
            workflow.ended(run)
        else:
            self.runs_left_out += 1

    def _workflow(self, name: str, room: int) -> WorkflowSummary | None:
        if name not in self._workflows and len(self._workflows) < room:
            self._workflows[name] = WorkflowSummary(name, self._index)
        return self._workflows.get(name)

"""Everything that a report shows, gathered one record at a time in bounded memory."""

import math
from collections import Counter

from holdover.outputs.report.activity import Activity
from holdover.outputs.report.chart import growth
from holdover.outputs.report.runs import Run, RunIndex, Status, worse
from holdover.outputs.report.timeline import Timeline
from holdover.outputs.text import RootCause, counted, worst_first
from holdover.records import Finding, Graph, Record, ResetRecord, RunRecord, Severity

MOST_CAUSES = 250  # of each severity, so that no flood of warnings can crowd out a critical one
MOST_WORKFLOWS = 100  # and as many again that have findings
_MOST_MARKS = 256


class Tally:
    """Counts of runs and findings."""

    def __init__(self) -> None:
        self.runs: Counter[Status] = Counter()
        self.findings: Counter[Severity] = Counter()

    @property
    def leaking_runs(self) -> int:
        return self.runs["critical"] + self.runs["warning"]

    @property
    def status(self) -> Status:
        if self.findings["critical"]:
            return "critical"
        if self.findings or self.leaking_runs:
            return "warning"
        return "unchecked" if self.runs["unchecked"] or not self.runs else "clean"

    @property
    def leaks(self) -> bool:
        return self.status in ("critical", "warning")


class WorkflowSummary(Tally):
    def __init__(self, name: str, index: RunIndex) -> None:
        super().__init__()
        self.name = name
        self.graph: Graph | None = None
        self.marks: dict[str, Severity] = {}  # the executors that leak
        self.timeline = Timeline(index)
        self.activity = Activity()
        self.steepest: RunRecord | None = None  # the run whose replans cost most
        self._steepness = (False, 0)

    def found(self, finding: Finding) -> None:
        self.findings[finding.severity] += 1
        self.timeline.found(finding)
        if finding.executor is not None and (finding.executor in self.marks or len(self.marks) < _MOST_MARKS):
            self.marks[finding.executor] = worse(self.marks.get(finding.executor), finding.severity)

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
        self.resets: Counter[bool] = Counter()  # by whether the reset held
        self.findings_left_out = 0
        self.runs_left_out = 0
        self._index = RunIndex()
        self._causes: dict[str, RootCause] = {}
        self._causes_opened: Counter[Severity] = Counter()
        self._workflows: dict[str, WorkflowSummary] = {}

    def add(self, record: Record) -> None:
        self.first, self.last = min(self.first, record.time), max(self.last, record.time)
        if isinstance(record, RunRecord):
            self._ended(record)
        elif isinstance(record, Finding):
            self._found(record)
        elif isinstance(record, ResetRecord):
            self.resets[record.held] += 1

    @property
    def empty(self) -> bool:
        return not self.runs and not self.findings

    @property
    def verdict(self) -> str:
        runs = counted(self.runs.total(), "run")
        if self.empty:
            return "No runs recorded"
        if self._causes:
            causes = f"{'More than ' if self.findings_left_out else ''}{counted(len(self._causes), 'root cause')}"
            return f"{causes} in {runs}" if self.runs else causes
        if self.leaking_runs:
            return f"{self.leaking_runs:,} of {runs} started with carried state"
        return f"No leaks found in {runs}"

    def causes(self) -> list[RootCause]:
        """Worst first."""
        return worst_first(self._causes.values())

    def workflows(self) -> list[WorkflowSummary]:
        """In the order of their worst root causes, then the busiest."""
        ranks = {cause.worst.workflow: rank for rank, cause in enumerate(reversed(self.causes()), 1)}
        return sorted(
            self._workflows.values(),
            key=lambda workflow: (workflow.leaks, ranks.get(workflow.name, 0), workflow.runs.total()),
            reverse=True,
        )

    def _found(self, finding: Finding) -> None:
        self.findings[finding.severity] += 1
        self.wasted_tokens += finding.wasted_tokens
        self.tokens_estimated |= finding.estimated and finding.wasted_tokens > 0
        self._index.found(finding)
        if finding.cause_id not in self._causes and self._causes_opened[finding.severity] < MOST_CAUSES:
            self._causes_opened[finding.severity] += 1
            self._causes[finding.cause_id] = RootCause(finding)
        if cause := self._causes.get(finding.cause_id):
            cause.add(finding)
        else:
            self.findings_left_out += 1
        if workflow := self._workflow(finding.workflow, 2 * MOST_WORKFLOWS):
            workflow.found(finding)

    def _ended(self, record: RunRecord) -> None:
        run = self._index.ended(record)
        self.runs[run.status] += 1
        if workflow := self._workflow(record.workflow, MOST_WORKFLOWS):
            workflow.ended(run)
        else:
            self.runs_left_out += 1

    def _workflow(self, name: str, room: int) -> WorkflowSummary | None:
        if name not in self._workflows and len(self._workflows) < room:
            self._workflows[name] = WorkflowSummary(name, self._index)
        return self._workflows.get(name)

"""What a report keeps of one workflow."""

from collections import Counter

from holdover.outputs.report.activity import Activity
from holdover.outputs.report.chart import growth
from holdover.outputs.report.runs import Run, RunIndex, Status, worse
from holdover.outputs.report.timeline import Timeline
from holdover.records import Finding, Graph, RunRecord, Severity

_MOST_MARKS = 256


class Counts:
    """Of runs and findings: a workflow's, or the whole report's."""

    def __init__(self) -> None:
        self.runs: Counter[Status] = Counter()
        self.findings: Counter[Severity] = Counter()  # critical ones and warnings
        self.runs_stopped = 0
        self.resets_unproven = 0

    def count(self, run: Run) -> None:
        self.runs[run.status] += 1
        self.runs_stopped += run.record.outcome == "blocked"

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


class WorkflowSummary(Counts):
    def __init__(self, name: str, index: RunIndex, *, partial: bool) -> None:
        super().__init__()
        self.name = name
        self.partial = partial  # it got its place late, so earlier runs may be missing
        self.graph: Graph | None = None
        self.marks: dict[str, Status] = {}  # the executors that leak
        self.timeline = Timeline(index)
        self.activity = Activity()
        self.steepest: RunRecord | None = None  # the run whose replans cost most

    def found(self, finding: Finding) -> None:
        self.findings[finding.severity] += 1
        self.timeline.found(finding)
        if finding.executor is not None and (finding.executor in self.marks or len(self.marks) < _MOST_MARKS):
            self.marks[finding.executor] = worse(self.marks.get(finding.executor), finding)

    def ended(self, run: Run) -> None:
        record, leaked = run.record, run.status in ("critical", "warning")
        self.count(run)
        self.timeline.ended(run)
        self.activity.add(record.time, run.status)
        # One name may stand for several graphs over time. The marks belong on the one that leaked.
        if record.graph and (leaked or not self.graph or not self.marks):
            self.graph = record.graph
        if any(call.replan for call in record.replan_calls) and (
            not self.steepest or growth(record) > growth(self.steepest)
        ):
            self.steepest = record

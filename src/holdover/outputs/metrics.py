"""holdover's metrics.

All are observable: a run only adds to a dict, nothing is lost when the application sets its provider
late, and a forked child can forget its parent's counts.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from weakref import WeakKeyDictionary

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.metrics import CallbackOptions, MeterProvider, Observation

from holdover import health
from holdover.records import FLOWS, KINDS, READ_LATER, Finding, Kind, Record, ResetRecord, RunRecord

PREFIX = "agent_framework.holdover."  # the framework's metric views drop every other prefix
MOST_WORKFLOWS = 100
MOST_REPLANS = 10
_FINDING_LABELS = ("kind", "severity", "evidence")
_NO_EVIDENCE = "none"
_USUAL_EVIDENCE: dict[Kind, tuple[str, ...]] = {
    **dict.fromkeys(FLOWS, ("flowed",)),
    "carried-state": ("kept", "changed"),
}
_NO_TRACE = trace.set_span_in_context(trace.INVALID_SPAN, Context())

Series = defaultdict[tuple[str, ...], float]


class Metrics:
    def __init__(self, provider: MeterProvider) -> None:
        meter = provider.get_meter("holdover")
        self._workflows: set[str] = set()
        self._all: list[Series] = []
        self._findings: Series = defaultdict(int)
        self._exemplars: dict[tuple[str, ...], Context] = {}
        meter.create_observable_counter(PREFIX + "findings", [self._read_findings], "{finding}", "Findings.")
        count, gauge = meter.create_observable_counter, meter.create_observable_gauge
        own = self._series
        self._last_finding = own(gauge, "last_finding", "s", "When the latest finding was made.", *_FINDING_LABELS)
        self._runs = own(count, "runs", "{run}", "Runs, by how they started: clean, carried or unchecked.", "start")
        self._crossings = own(count, "tenant_crossings", "{finding}", "Leaks that crossed tenants.")
        self._wasted = own(count, "wasted_tokens", "{token}", "Input tokens spent on leaked state.", "kind")
        self._replans = own(count, "replans", "{replan}", "Magentic resets and replans.")
        self._resets = own(count, "resets", "{reset}", "Resets: held, failed or unproven.", "trigger", "outcome")
        self._replan_calls = own(count, "replan.calls", "{call}", "Agents' first model calls in each plan.", "replan")
        self._replan_tokens = own(count, "replan.input_tokens", "{token}", "Input tokens of those calls.", "replan")
        self._unchecked = own(count, "unchecked", "{path}", "State that was not read, or not this time.", "reason")
        observe = self._observe
        observe(count, "time_spent", "s", "Time spent inside holdover.", (), lambda: {(): health.seconds_spent()})
        observe(count, "internal_errors", "{error}", "Faults in holdover.", ("reason",), _by_reason(health.errors))
        observe(gauge, "last_error", "s", "When holdover last failed.", ("reason",), _by_reason(health.last_error))
        observe(gauge, "missing_hooks", "{hook}", "Hook points not found.", (), lambda: {(): len(health.missing_hooks)})
        self._last_blind = own(gauge, "last_blind", "s", "When holdover last could not check something.", "reason")

    def _read_findings(self, _: CallbackOptions) -> list[Observation]:
        """Each series names its latest leaking trace once, as an exemplar."""
        labels = ("workflow", *_FINDING_LABELS)
        return [
            Observation(count, dict(zip(labels, key, strict=True)), self._exemplars.pop(key, _NO_TRACE))
            for key, count in self._findings.copy().items()
        ]

    def _series(self, create: Callable[..., object], name: str, unit: str, description: str, *labels: str) -> Series:
        series: Series = defaultdict(int)
        self._all.append(series)
        self._observe(create, name, unit, description, ("workflow", *labels), series.copy)
        return series

    @staticmethod
    def _observe(
        create: Callable[..., object],
        name: str,
        unit: str,
        description: str,
        labels: tuple[str, ...],
        read: Callable[[], Mapping[tuple[str, ...], float]],
    ) -> None:
        def callback(_: CallbackOptions) -> list[Observation]:
            return [Observation(value, dict(zip(labels, key, strict=True))) for key, value in read().items()]

        create(PREFIX + name, [callback], unit, description)

    def label(self, workflow: str) -> str:
        """The workflow's label. Its first use starts the finding counters at 0, so that the first leak is a rise."""
        if workflow not in self._workflows:
            if len(self._workflows) >= MOST_WORKFLOWS:
                return "other"
            self._workflows.add(workflow)
            for kind in KINDS:
                for evidence in _USUAL_EVIDENCE.get(kind, (_NO_EVIDENCE,)):
                    for severity in ("warning", "critical"):
                        self._findings[workflow, kind, severity, evidence] = 0
        return workflow

    def record(self, record: Record) -> None:
        workflow = self.label(record.workflow)
        if isinstance(record, RunRecord):
            self._ran(workflow, record)
        elif isinstance(record, Finding):
            self._found(workflow, record)
        elif isinstance(record, ResetRecord):
            outcome = "held" if record.held else "failed" if record.left else "unproven"
            self._resets[workflow, record.trigger, outcome] += 1
            self._mark_blind(workflow, record)

    def _ran(self, workflow: str, run: RunRecord) -> None:
        self._runs[workflow, run.start] += 1
        if run.replans:
            self._replans[workflow,] += run.replans
        for call in run.replan_calls:
            replan = str(call.replan) if call.replan < MOST_REPLANS else f"{MOST_REPLANS}+"
            self._replan_calls[workflow, replan] += 1
            self._replan_tokens[workflow, replan] += call.input_tokens
        for waste in run.wasted:
            self._wasted[workflow, waste.kind] += waste.tokens
        if run.unchecked:
            for each in run.unchecked:
                self._unchecked[workflow, each.reason] += 1
            self._mark_blind(workflow, run)

    def _mark_blind(self, workflow: str, record: RunRecord | ResetRecord) -> None:
        for each in record.unchecked:
            if each.reason not in READ_LATER:
                self._last_blind[workflow, each.reason] = record.time

    def _found(self, workflow: str, finding: Finding) -> None:
        key = workflow, finding.kind, finding.severity, finding.evidence or _NO_EVIDENCE
        span = trace.NonRecordingSpan(trace.get_current_span().get_span_context())  # the ids, and no user data
        self._exemplars[key] = trace.set_span_in_context(span, _NO_TRACE)
        self._findings[key] += 1
        self._last_finding[key] = finding.time
        self._crossings[workflow,] += finding.crossed_tenants and finding.severity != "note"

    def forget(self) -> None:
        for series in (*self._all, self._findings):
            series.clear()
        self._exemplars.clear()
        self._workflows.clear()


def _by_reason(values: Mapping[str, float]) -> Callable[[], Mapping[tuple[str, ...], float]]:
    return lambda: {(reason,): value for reason, value in dict(values).items()}


# A meter keeps the first callback registered under a name, so each provider gets one Metrics for good.
_by_provider: WeakKeyDictionary[MeterProvider, Metrics] = WeakKeyDictionary()


def metrics_for(provider: MeterProvider) -> Metrics:
    if provider not in _by_provider:
        _by_provider[provider] = Metrics(provider)
    return _by_provider[provider]


def _forget_parent(metrics: Mapping[MeterProvider, Metrics]) -> None:
    for each in metrics.values():
        each.forget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=partial(_forget_parent, _by_provider))

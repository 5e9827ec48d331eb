"""Fingerprints as span attributes."""

from collections.abc import Sequence

from opentelemetry import trace
from opentelemetry.util.types import AttributeValue

from holdover.engine.runs import Run, Step
from holdover.health import guarded
from holdover.state.fingerprint import MOST_LISTED, Fingerprint

Attributes = dict[str, AttributeValue]


class RunSpan:
    """The span that a run's attributes go on: the framework's, or one of holdover's where it records none."""

    __slots__ = ("_run", "_tracer", "outer", "owned", "span")

    def __init__(self, run: Run, tracer: trace.Tracer) -> None:
        self._run, self._tracer = run, tracer
        self.span: trace.Span | None = None
        self.outer: trace.Span | None = None  # the one that was current before the framework made its own
        self.owned = False

    @guarded
    def attach(self, span: trace.Span | None, outer: trace.Span) -> None:
        context = span and span.get_span_context()
        if not context or not context.is_valid or context == outer.get_span_context():
            span = self._tracer.start_span(
                f"holdover.run {self._run.info.instance.name}", trace.set_span_in_context(outer)
            )
            self.owned = True
        self.span = span
        self.annotate()

    def annotate(self) -> None:
        if self.span is not None and self.span.is_recording():
            self.span.set_attributes(of_run(self._run))

    def for_step(self, executor: str) -> trace.Span | None:
        """The span for a handler's fingerprint, if one is recording."""
        if not (self.owned and self.span):
            span = trace.get_current_span()
        elif self.span.is_recording():
            span = self._tracer.start_span(f"holdover.executor {executor}", trace.set_span_in_context(self.span))
        else:
            return None
        return span if span.is_recording() else None

    def step_left(self, span: trace.Span, step: Step) -> None:
        try:
            span.set_attributes(of_step(step))
        finally:
            if self.owned:
                span.end()

    @guarded
    def close(self) -> None:
        if self._run.verdict.findings:
            self.annotate()
        if self.owned and self.span:
            self.span.end()


class EndedSpan:
    """The ids of a run's span, for what is found after it has ended."""

    __slots__ = ("span",)

    def __init__(self, span: trace.Span | None) -> None:
        self.span = span and trace.NonRecordingSpan(span.get_span_context())

    def annotate(self) -> None:
        """It takes no more attributes."""


def of_run(run: Run) -> Attributes:
    """The state that the run started with, and what has been found so far."""
    start, verdict = run.start, run.verdict
    attributes = _state(start.fingerprint, start.sessions, start.messages, list(verdict.carried)) if start else {}
    attributes["holdover.workflow"] = run.info.instance.name
    attributes["holdover.run"] = run.info.stamp.run
    if verdict.findings:
        attributes["holdover.findings.count"] = len(verdict.findings)
        attributes["holdover.findings.kinds"] = tuple(dict.fromkeys(finding.kind for finding in verdict.findings))
    return attributes


def of_step(step: Step) -> Attributes:
    """The state that the handler was called with, and what it changed."""
    carried = step.run.verdict.carried
    paths = [path for path, executor in carried.items() if executor == step.activity.executor] if carried else ()
    attributes = _state(step.fingerprint, step.sessions, step.entry.messages, paths) if step.fingerprint else {}
    if step.changed:
        attributes["holdover.changed.paths"] = tuple(step.changed)[:MOST_LISTED]
    return attributes


def _state(found: Fingerprint, sessions: Sequence[str], messages: int, carried: Sequence[str]) -> Attributes:
    attributes: Attributes = {
        "holdover.fingerprint": found.digest,
        "holdover.state.message_count": messages,
        "holdover.carried.count": len(carried),
    }
    if found.hashes:
        attributes["holdover.state.hashes"] = found.hashes
    if sessions:
        attributes["holdover.state.session_ids"] = tuple(sessions[:MOST_LISTED])
    if carried:
        attributes["holdover.carried.paths"] = tuple(carried[:MOST_LISTED])
    return attributes

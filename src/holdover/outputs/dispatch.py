"""Takes what a run has found to every output, each under its own guard."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from opentelemetry import metrics, trace

from holdover import health
from holdover.contract.model import Settings
from holdover.detect.runs import Run, Visit
from holdover.errors import HoldoverError
from holdover.health import contained
from holdover.outputs import events, spans, text
from holdover.outputs.flush import Flusher
from holdover.outputs.journal import Journal
from holdover.outputs.metrics import metrics_for
from holdover.records import Finding, Record, RunRecord

_MOST_ANNOUNCED = 10_000


def open_journals(settings: Settings, *, strict: bool) -> dict[str, Journal]:
    """The journal, and each contract's evidence file, by path."""
    journals = {}
    for path in filter(None, {settings.journal, *(contract.evidence for contract in settings.workflow.values())}):
        try:
            journals[path] = Journal(Path(path), settings.journal_max_bytes)
        except HoldoverError as error:
            if strict:
                raise
            health.failed("journal", str(error))
    return journals


class Outputs:
    def __init__(self, settings: Settings, journals: dict[str, Journal], **providers: Any) -> None:
        self.listeners: list[Callable[[Record], object]] = []
        self._settings = settings
        self._journals = journals
        self._flusher = Flusher(self._current_providers)
        self._announced: set[str] = set()
        self.use_providers(**providers)

    def use_providers(
        self,
        tracer_provider: trace.TracerProvider | None = None,
        meter_provider: metrics.MeterProvider | None = None,
        logger_provider: Any = None,
    ) -> None:
        """Those that are left out are the global ones, even if the application sets them later."""
        self._providers = (tracer_provider, meter_provider, logger_provider)
        self._tracer = trace.get_tracer("holdover", tracer_provider=tracer_provider)
        self._metrics = metrics_for(meter_provider or metrics.get_meter_provider())

    def _current_providers(self) -> tuple[object, ...]:
        traces, meters, logs = self._providers
        return (
            meters or metrics.get_meter_provider(),
            traces or trace.get_tracer_provider(),
            logs or events.logs_api().get_logger_provider(),
        )

    @contained
    def attach(self, run: Run, span: trace.Span | None, outer: trace.Span) -> None:
        """Gives a run the framework's span, or one of holdover's if the framework made none inside `outer`."""
        context = span and span.get_span_context()
        if not context or not context.is_valid or context == outer.get_span_context():
            span = self._tracer.start_span(f"holdover.run {run.instance.name}", trace.set_span_in_context(outer))
            run.owns_span = True
        run.span = span
        self.annotate(run)

    @staticmethod
    def annotate(run: Run) -> None:
        if run.span is not None and run.span.is_recording():
            run.span.set_attributes(spans.of_run(run))

    def span_for(self, run: Run, executor: str) -> trace.Span | None:
        """The span for a handler's fingerprint, if one is recording."""
        if not run.owns_span:
            span = trace.get_current_span()
        elif run.span.is_recording():
            span = self._tracer.start_span(f"holdover.executor {executor}", trace.set_span_in_context(run.span))
        else:
            return None
        return span if span.is_recording() else None

    @staticmethod
    def visited(visit: Visit) -> None:
        visit.span.set_attributes(spans.of_visit(visit))

    @contained
    def end_own(self, span: trace.Span | None) -> None:
        if span is not None:
            span.end()

    def deliver(self, run: Run) -> None:
        """Sends the run's outbox. None of this holds holdover's lock."""
        for record in self._send(run) or ():
            for listener in list(self.listeners):
                try:
                    listener(record)
                except Exception as error:
                    health.failed("callback", f"a callback raised {health.describe(error)}")

    @contained
    def _send(self, run: Run) -> list[Record]:
        records, run.outbox = run.outbox, []
        span = run.span or trace.INVALID_SPAN
        context = span.get_span_context()
        if context.is_valid and (self._journals or self.listeners):
            trace_id = f"{context.trace_id:032x}"
            records = [replace(r, trace_id=trace_id) if isinstance(r, Finding | RunRecord) else r for r in records]
        for record in records:
            if self._journals:
                self._write(run, record)
            if isinstance(record, Finding):
                self._found(run, span, record)
            else:
                self._metrics.record(record)
        return records

    @contained
    def _write(self, run: Run, record: Record) -> None:
        paths = {self._settings.journal, run.contract and run.contract.evidence}
        for path in paths.intersection(self._journals):
            self._journals[str(path)].write(record)

    @contained
    def _found(self, run: Run, span: trace.Span, finding: Finding) -> None:
        self.annotate(run)
        with trace.use_span(span, record_exception=False, set_status_on_exception=False):
            self._metrics.record(finding)
            events.emit(self._providers[2], finding)
        self._flusher.soon()

    def finished(self, run: Run) -> None:
        self.deliver(run)
        if run.findings or run.wasted or run.unchecked or run.replans or run.owns_span:
            self._close(run)
        if run.findings and (run.parent is None or run.parent.outcome):
            self._announce(run.findings)

    @contained
    def _close(self, run: Run) -> None:
        if run.findings:
            self.annotate(run)
            self._flusher.soon()
        if run.owns_span:
            run.span.end()

    @contained
    def _announce(self, findings: list[Finding]) -> None:
        for cause in text.root_causes(findings):
            if cause.worst.cause_id not in self._announced and len(self._announced) < _MOST_ANNOUNCED:
                self._announced.add(cause.worst.cause_id)
                health.logger.warning("%s", text.block(cause))

    def close(self) -> None:
        self._flusher.close()
        for journal in self._journals.values():
            journal.close()

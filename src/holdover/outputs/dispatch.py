"""Takes what a run has found to every output, each under its own guard."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from opentelemetry import metrics, trace

from holdover import health
from holdover.contract.model import Settings
from holdover.engine.core import Engine
from holdover.engine.policy import Verdict
from holdover.engine.runs import Run
from holdover.errors import HoldoverError
from holdover.health import guarded
from holdover.outputs import events, text
from holdover.outputs.causes import root_causes
from holdover.outputs.flush import Flusher
from holdover.outputs.journal import Journal
from holdover.outputs.metrics import metrics_for
from holdover.outputs.spans import EndedSpan, RunSpan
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
    def __init__(self, engine: Engine, journals: dict[str, Journal], **providers: Any) -> None:
        self.listeners: list[Callable[[Record], object]] = []
        self._engine, self._settings = engine, engine.settings
        self._journals = journals
        self._flusher = Flusher(self._current_providers)
        self._announced: set[tuple[str, str]] = set()
        self._providers: tuple[Any, Any, Any] = (None, None, None)
        self.use_providers(**providers)

    def use_providers(
        self,
        tracer_provider: trace.TracerProvider | None = None,
        meter_provider: metrics.MeterProvider | None = None,
        logger_provider: Any = None,
    ) -> None:
        """One that is left out stays as it was: at first the global one, even if the application sets that later."""
        traces, meters, logs = self._providers
        traces, meters = tracer_provider or traces, meter_provider or meters
        self._providers = (traces, meters, logger_provider or logs)
        self.tracer = trace.get_tracer("holdover", tracer_provider=traces)
        self._metrics = metrics_for(meters or metrics.get_meter_provider())

    def _current_providers(self) -> tuple[object, ...]:
        traces, meters, logs = self._providers
        return (
            meters or metrics.get_meter_provider(),
            traces or trace.get_tracer_provider(),
            logs or events.logs_api().get_logger_provider(),
        )

    def deliver(self, run: Run, span: RunSpan) -> None:
        """Sends the run's outbox. No output is called under the engine's lock."""
        self._deliver(run.verdict, span)

    def _deliver(self, verdict: Verdict, span: RunSpan | EndedSpan) -> None:
        for record in self._send(verdict, span) or ():
            for listener in list(self.listeners):
                try:
                    listener(record)
                except Exception as error:
                    health.raise_if_from_signal(error)
                    health.failed("callback", f"a callback raised {health.describe(error)}")

    @guarded
    def _send(self, verdict: Verdict, span: RunSpan | EndedSpan) -> list[Record]:
        with self._engine.lock:
            records, verdict.outbox = verdict.outbox, []
        context = (span.span or trace.INVALID_SPAN).get_span_context()
        if context.is_valid and (self._journals or self.listeners):
            trace_id = f"{context.trace_id:032x}"
            records = [replace(r, trace_id=trace_id) if isinstance(r, Finding | RunRecord) else r for r in records]
        for record in records:
            if self._journals:
                self._write(verdict, record)
            if isinstance(record, Finding):
                self._found(span, record)
            else:
                self._metrics.record(record)
        return records

    @guarded
    def _write(self, verdict: Verdict, record: Record) -> None:
        paths = {self._settings.journal, verdict.info.contract and verdict.info.contract.evidence}
        for path in paths.intersection(self._journals):
            self._journals[str(path)].write(record)

    @guarded
    def _found(self, span: RunSpan | EndedSpan, finding: Finding) -> None:
        span.annotate()
        with trace.use_span(span.span or trace.INVALID_SPAN, record_exception=False, set_status_on_exception=False):
            self._metrics.record(finding)
            events.emit(self._providers[2], finding)
        if finding.severity != "note":
            self._flusher.soon()

    def finished(self, run: Run, span: RunSpan) -> None:
        ended = [record for record in run.verdict.outbox if isinstance(record, RunRecord)]
        self.deliver(run, span)
        if run.verdict.findings or span.owned:
            span.close()
        if run.verdict.findings and (run.parent is None or run.parent.outcome):
            self._announce([*run.verdict.findings, *ended])

    def late(self, verdict: Verdict, span: EndedSpan) -> None:
        """Sends what the shared store had to say of a run that has ended."""
        ended = [record for record in verdict.outbox if isinstance(record, RunRecord)]
        self._deliver(verdict, span)
        if verdict.findings and ended:
            self._announce([*verdict.findings, *ended])

    @guarded
    def _announce(self, records: list[Record]) -> None:
        """Logs each root cause once, and again when it turns critical."""
        self._flusher.soon()
        for cause in root_causes(records):
            worst = cause.worst
            news = self._announced.isdisjoint([(worst.cause_id, worst.severity), (worst.cause_id, "critical")])
            if news and len(self._announced) < _MOST_ANNOUNCED:
                self._announced.add((worst.cause_id, worst.severity))
                health.logger.warning("%s", text.block(cause))

    def flush_before_exit(self) -> None:
        self._flusher.before_exit()

    def close(self) -> None:
        self._flusher.close()
        for journal in self._journals.values():
            journal.close()

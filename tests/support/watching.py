"""holdover running inside a test, with everything that it puts out."""

import functools
import tomllib

import msgspec
from opentelemetry import trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from holdover import runtime
from holdover.contract.model import Settings
from holdover.outputs.metrics import PREFIX
from holdover.records import Finding, ResetRecord, RunRecord, ServiceObject


@functools.cache
def span_exporter():
    """The framework takes the global provider, which can be set only once."""
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    return exporter


class Watch:
    def __init__(self, contract="", **providers):
        self.records = []
        self._reader = InMemoryMetricReader()
        span_exporter().clear()
        settings = msgspec.convert(tomllib.loads(contract), Settings)
        meters = MeterProvider([self._reader], shutdown_on_exit=False)
        self.runtime = runtime.start(settings, meter_provider=meters, **providers)
        self.runtime.listen(self.records.append)

    def _of(self, kind):
        self.runtime.settle()
        return [record for record in self.records if isinstance(record, kind)]

    findings = property(lambda self: [each for each in self._of(Finding) if each.severity != "note"])
    notes = property(lambda self: [each for each in self._of(Finding) if each.severity == "note"])
    runs = property(lambda self: self._of(RunRecord))
    resets = property(lambda self: self._of(ResetRecord))
    service_objects = property(lambda self: self._of(ServiceObject))

    @property
    def kinds(self):
        return {finding.kind for finding in self.findings}

    @property
    def paths(self):
        return {finding.path for finding in self.findings}

    @property
    def spans(self):
        return span_exporter().get_finished_spans()

    def points(self, name):
        data = self._reader.get_metrics_data()
        metrics = [m for resource in data.resource_metrics for scope in resource.scope_metrics for m in scope.metrics]
        return [point for metric in metrics if metric.name == PREFIX + name for point in metric.data.data_points]

    def metric(self, name, **labels):
        return sum(point.value for point in self.points(name) if labels.items() <= dict(point.attributes).items())

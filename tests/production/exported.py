"""What records become in the OpenTelemetry SDK."""

from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

from holdover.outputs import events
from holdover.outputs.metrics import metrics_for


def points(*records):
    """By the metric's name."""
    reader = InMemoryMetricReader()
    metrics = metrics_for(MeterProvider([reader], shutdown_on_exit=False))
    for record in records:
        metrics.record(record)
    [scope] = reader.get_metrics_data().resource_metrics[0].scope_metrics
    return {metric.name: metric.data.data_points for metric in scope.metrics}


def event(record):
    exporter, provider = InMemoryLogRecordExporter(), LoggerProvider(shutdown_on_exit=False)
    provider.add_log_record_processor(SimpleLogRecordProcessor(exporter))
    events.emit(provider, record)
    [sent] = exporter.get_finished_logs()
    return sent.log_record

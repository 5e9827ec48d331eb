"""Sets its own providers after holdover has loaded, with the OpenInference processor."""

import asyncio
import sys

from opentelemetry import metrics, trace
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def main():
    assert "holdover.instrumentor" in sys.modules
    assert "agent_framework" not in sys.modules
    from agent_framework.observability import create_metric_views, enable_instrumentation
    from openinference.instrumentation.agent_framework import AgentFrameworkToOpenInferenceProcessor
    from reused_workflow import leaking

    tracing = TracerProvider()
    tracing.add_span_processor(AgentFrameworkToOpenInferenceProcessor())
    tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(tracing)
    reader = PeriodicExportingMetricReader(OTLPMetricExporter())
    metrics.set_meter_provider(MeterProvider([reader], views=create_metric_views()))
    enable_instrumentation()
    asyncio.run(leaking())


main()

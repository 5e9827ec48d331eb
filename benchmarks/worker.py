"""One configuration of one load, in a process of its own. It makes runs when asked, and answers with their cost.

usage: worker.py CONFIGURATION LOAD [SIZE [WORDS]]
"""

import asyncio
import gc
import json
import logging
import os
import resource
import sys
import time

from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult


class Discard(SpanExporter):
    def export(self, spans):
        return SpanExportResult.SUCCESS


def configure(configuration):
    """The baseline is the framework's own tracing; the peer and holdover each go on top of it."""
    logging.getLogger("agent_framework").setLevel(logging.ERROR)
    provider, findings = TracerProvider(), []
    if configuration == "peer":
        from openinference.instrumentation.agent_framework import AgentFrameworkToOpenInferenceProcessor

        provider.add_span_processor(AgentFrameworkToOpenInferenceProcessor())
    provider.add_span_processor(BatchSpanProcessor(Discard()))
    trace.set_tracer_provider(provider)
    metrics.set_meter_provider(MeterProvider([InMemoryMetricReader()]))
    if configuration == "holdover":
        import holdover

        logging.getLogger("holdover").setLevel(logging.ERROR)
        holdover.instrument(on_finding=lambda finding: finding.severity == "note" or findings.append(finding))
    return provider, findings


class Pauses:
    """The longest turn of the event loop: in all, and leaving out the garbage collector."""

    def __init__(self):
        self.longest = self.longest_without_collector = self._collecting = 0.0
        gc.callbacks.append(self._collector)

    def _collector(self, phase, _):
        self._collecting += time.process_time() * (1 if phase == "stop" else -1)

    async def watch(self):
        while True:
            began, self._collecting = time.process_time(), 0.0
            await asyncio.sleep(0)
            turn = time.process_time() - began
            self.longest = max(self.longest, turn)
            self.longest_without_collector = max(self.longest_without_collector, turn - self._collecting)


async def serve(configuration, load, *sizes):
    provider, findings = configure(configuration)
    import loads

    ready = getattr(loads, load)(*map(int, sizes))
    pauses = Pauses() if os.environ.get("PAUSES") else None
    print("ready", flush=True)
    for line in sys.stdin:
        count, *arguments = json.loads(line)
        seconds, timer = 0.0, None
        for _ in range(count):
            run = ready(*arguments)
            if pauses:
                timer = asyncio.create_task(pauses.watch())
                await asyncio.sleep(0)
            began = time.process_time()
            await run()
            seconds += time.process_time() - began
            if timer:
                await asyncio.sleep(0)
                timer.cancel()
        began = time.process_time()
        provider.force_flush()
        seconds += time.process_time() - began
        from holdover import health

        assert not health.errors, health.errors
        peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        answer = {"seconds": seconds, "findings": len(findings), "mib": peak_mib}
        if pauses:
            answer |= {"pause": pauses.longest_without_collector, "pause_in_all": pauses.longest}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))

"""What goes on spans, and into metrics and events."""

import re

from agent_framework import Agent
from agent_framework.observability import OBSERVABILITY_SETTINGS
from offline import OfflineModel
from opentelemetry import trace
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF
from support.flows import FIRST, SECOND, Step, chain, remember, remembering, serve, writer

from holdover.outputs.metrics import MOST_WORKFLOWS


def run_spans(watch):
    return [span for span in watch.spans if "holdover.workflow" in span.attributes]


def executor_spans(watch, executor):
    return [
        span for span in watch.spans if span.name.endswith(f" {executor}") and "holdover.fingerprint" in span.attributes
    ]


async def test_the_frameworks_spans_carry_the_fingerprint(watch):
    await serve(remembering())
    await remembering().run(SECOND)
    first, second, fresh = (span.attributes for span in run_spans(watch))
    assert not [span for span in watch.spans if span.name.startswith("holdover")]
    assert first["holdover.fingerprint"] == fresh["holdover.fingerprint"] != second["holdover.fingerprint"]
    assert [re.sub("=[0-9a-f]{16}$", "", entry) for entry in second["holdover.state.hashes"]] == ["step.seen"]
    assert (first["holdover.carried.count"], "holdover.carried.paths" in first) == (0, False)
    assert (second["holdover.carried.count"], second["holdover.carried.paths"]) == (1, ("step.seen",))
    assert second["holdover.findings.kinds"] == ("carried-state",)
    handlers = [span.attributes for span in executor_spans(watch, "step")]
    assert [each["holdover.changed.paths"] for each in handlers] == [("step.seen",)] * 3
    assert [each["holdover.carried.count"] for each in handlers] == [0, 1, 0]


async def test_sessions_messages_and_workflow_state(watch):
    flow = writer(OfflineModel())
    await serve(flow)
    session = flow.executors["writer"]._session.session_id
    for spans in (run_spans(watch), executor_spans(watch, "writer")):
        assert [span.attributes["holdover.state.session_ids"] for span in spans] == [(session,)] * 2
        assert [span.attributes["holdover.state.message_count"] for span in spans] == [0, 2]
    await chain(Step(lambda step, text, ctx: ctx.set_state("topic", text))).run(FIRST)
    assert executor_spans(watch, "step")[0].attributes["holdover.changed.paths"] == ("workflow.state.topic",)


async def test_a_plain_agents_span(watch):
    agent = Agent(client=OfflineModel(), name="desk")
    session = agent.create_session()
    await agent.run(FIRST, session=session)
    await agent.run(SECOND, session=session, stream=True).get_final_response()
    assert [(span.name, span.attributes["holdover.state.message_count"]) for span in run_spans(watch)] == [
        ("invoke_agent desk", 0),
        ("invoke_agent desk", 2),
    ]


async def test_holdover_opens_spans_where_the_framework_records_none(watch, monkeypatch):
    monkeypatch.setattr(type(OBSERVABILITY_SETTINGS), "ENABLED", False)
    with trace.get_tracer("app").start_as_current_span("request") as request:
        await remembering().run(FIRST)
    handler, run, outer = watch.spans
    assert (handler.name, run.name) == ("holdover.executor step", "holdover.run flow")
    assert (handler.parent.span_id, run.parent.span_id) == (run.context.span_id, request.context.span_id)
    assert not outer.attributes


async def test_metrics_are_right_when_traces_are_sampled_out(watch, monkeypatch):
    monkeypatch.setattr(trace.get_tracer_provider(), "sampler", ALWAYS_OFF)
    for tracer in getattr(trace.get_tracer_provider(), "_tracers", {}).values():
        monkeypatch.setattr(tracer, "sampler", ALWAYS_OFF)
    await serve(remembering())
    assert not watch.spans
    assert (watch.metric("runs", workflow="flow"), watch.metric("runs", start="carried")) == (2, 1)
    assert watch.metric("findings") == watch.metric("findings", kind="carried-state", severity="warning") == 1
    assert watch.metric("last_finding") == watch.findings[0].time
    assert watch.metric("time_spent") > 0


async def test_labels_are_stable_and_bounded(watch):
    await serve(lambda: chain(Agent(client=OfflineModel()), name=None))
    assert len({run.workflow for run in watch.runs}) == 1
    for number in range(MOST_WORKFLOWS + 5):
        await chain(Step(), name=f"flow {number}").run(FIRST)
    assert len({point.attributes["workflow"] for point in watch.points("runs")}) == MOST_WORKFLOWS + 1


async def test_each_finding_is_an_event_in_its_trace(start_watching):
    logs, provider = InMemoryLogRecordExporter(), LoggerProvider(shutdown_on_exit=False)
    provider.add_log_record_processor(SimpleLogRecordProcessor(logs))
    watch = start_watching(logger_provider=provider)
    await serve(chain(Step(remember, seen=[])))
    (event,) = (each.log_record for each in logs.get_finished_logs())
    assert (event.event_name, event.attributes["holdover.path"]) == ("holdover.finding", "step.seen")
    assert event.trace_id == run_spans(watch)[1].context.trace_id == int(watch.findings[0].trace_id, 16)

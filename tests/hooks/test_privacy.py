"""A secret in every place that users' text can be is in no output."""

import contextlib
import dataclasses
import hashlib
import types
import uuid

import pydantic
import pytest
from agent_framework import Agent, AgentExecutor, AgentSession, Content, InMemoryHistoryProvider, Message
from offline import OfflineModel
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from support.flows import FIRST, SECOND, Step, chain, writer

import holdover
from holdover.outputs.report import Report

SECRET = "".join(["walnut", "6627"])  # not a constant of any handler's code


def hoard(step, text, ctx):
    step.values.append(text)
    step.keys[text] = {text: step.values}
    setattr(step, text, [text])
    step.bag = types.SimpleNamespace(**{text: text})
    step.error = ValueError(text)
    step.kind = type("Made", (), {text: text})()
    ctx.set_state(text, text)
    if text.endswith("fail"):
        raise RuntimeError(text)


@pytest.mark.parametrize("on_leak", ["report", "block"])
async def test_no_output_holds_the_secret(start_watching, tmp_path, caplog, on_leak):
    logs, log_provider = InMemoryLogRecordExporter(), LoggerProvider(shutdown_on_exit=False)
    log_provider.add_log_record_processor(SimpleLogRecordProcessor(logs))
    journal = tmp_path / "journal.jsonl"
    watch = start_watching(f"journal = '{journal}'\nworkflow.flow.on_leak = '{on_leak}'", logger_provider=log_provider)
    errors = []

    def look_up(name: str) -> str:
        """Finds a customer."""
        return f"{name} has an account"

    call = Content.from_function_call(f"call_{SECRET}", "look_up", arguments={"name": SECRET})
    model = OfflineModel(lambda prompt: f"about {SECRET}" if "account" in prompt[-1] else call)
    session = AgentSession(session_id=SECRET)
    subjects = [
        chain(Step(hoard, values=[], keys={})),
        chain(AgentExecutor(Agent(client=model, name="clerk", tools=[look_up]), session=session)),
        writer(OfflineModel(stores=True), default_options={"conversation_id": f"conv_{SECRET}"}),
    ]
    for subject in subjects:
        for ending in ("one", "fail", "three"):
            with holdover.scope(tenant=SECRET + ending, conversation=SECRET), contextlib.suppress(RuntimeError):
                try:
                    text = f"{SECRET}_{ending}"
                    await subject.run(text if subject is subjects[0] else Message("user", [text], author_name=SECRET))
                except holdover.LeakError as error:
                    errors += [str(error), repr(error)]

    assert {"carried-state", "service-carryover" if on_leak == "report" else "contract-breach"} <= watch.kinds
    assert bool(errors) == (on_leak == "block")
    report = Report(watch.runtime.settings)
    for record in watch.records:
        report.add(record)
    report.write_html(tmp_path / "report.html")
    outputs = {
        "spans": [{k: v for k, v in span.attributes.items() if k.startswith("holdover.")} for span in watch.spans],
        "metrics": watch._reader.get_metrics_data().to_json(),
        "events": [record.to_json() for record in logs.get_finished_logs()],
        "log": [record.getMessage() for record in caplog.records if record.name == "holdover"],
        "journal": journal.read_text(),
        "report": (tmp_path / "report.html").read_text(),
    }
    assert all(outputs.values())
    assert [name for name, output in {**outputs, "errors": errors}.items() if SECRET in str(output)] == []


@pytest.mark.parametrize(("source", "shown"), [(f"memory-{SECRET}", "<key>"), (None, "long-term memory")])
async def test_a_providers_id_is_shown_only_if_it_is_written_in_the_code(watch, source, shown):
    model = OfflineModel()
    memory = InMemoryHistoryProvider(source or "long-term memory")
    agent = Agent(client=model, context_providers=[memory, InMemoryHistoryProvider("audit")])
    session = agent.create_session()
    for text in ("Book a table for four.", "Make that six."):
        await agent.run(text, session=session)
    assert [finding.sources for finding in watch.findings] == [(shown, "audit")]
    assert SECRET not in repr(watch.findings)


@pytest.mark.parametrize("spell", [str, lambda digits: str(uuid.UUID(digits, version=4))], ids=["hex", "as a UUID"])
async def test_a_hash_of_an_address_is_not_taken_for_a_generated_id(watch, spell):
    guessable = spell(hashlib.md5(b"someone@example.org").hexdigest())
    agent = Agent(client=OfflineModel(), default_options={"conversation_id": f"conv_{guessable}"})
    await agent.run("hello", session=AgentSession(session_id=guessable))
    (shown,) = [
        span.attributes["holdover.state.session_ids"] for span in watch.spans if "holdover.run" in span.attributes
    ]
    assert guessable not in f"{shown}{watch.records}"


@pytest.mark.parametrize(
    "make",
    [
        lambda name: pydantic.create_model(name, **{name: (list, [])})(),
        lambda name: dataclasses.make_dataclass(name, [(name, list)])([]),
    ],
)
async def test_names_of_fields_and_classes_that_a_user_chose_are_not_shown(watch, make):
    form = make(SECRET)
    for text in (FIRST, SECOND):
        await chain(Step(lambda step, text, _: vars(step.forms[0])[SECRET].append(text), forms=[form])).run(text)
    assert watch.findings
    assert SECRET not in f"{[dict(span.attributes) for span in watch.spans]}{watch.records}"

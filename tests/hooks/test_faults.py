"""A fault in any layer of holdover leaves the program's result as it was."""

import inspect
import sys

import pytest
from agent_framework import Agent, AgentExecutor, InMemoryCheckpointStorage
from agent_framework.orchestrations import MagenticBuilder
from offline import OfflineModel, StallingManager
from support.flows import FIRST, SECOND, Step, chain, remember, remembering, serve, writer

import holdover
from holdover import health

LAYERS = (
    "holdover.state.",
    "holdover.engine.",
    "holdover.checks.",
    "holdover.trackers.",
    "holdover.text.",
    "holdover.privacy",
)
MODULES = (
    "layout",
    "schema",
    "parts",
    "cures",
    "credentials",
    "suppliers",
    "callers",
    "messages",
    "graphs",
    "sites",
    "spans",
    "events",
    "metrics",
    "text",
    "flush",
    "journal",
)


async def program():
    model, storage = OfflineModel(stores=True), InMemoryCheckpointStorage()
    await serve(writer(model).as_agent())
    agent = Agent(client=model, name="worker", description="works")
    session = agent.create_session()
    await agent.run(FIRST, session=session)
    await agent.run(SECOND, session=session, stream=True).get_final_response()
    await MagenticBuilder(participants=[AgentExecutor(agent)], manager=StallingManager("worker", 2)).build().run(FIRST)
    step = Step(remember, seen=[])
    flow = chain(step, Step(lambda _, text, ctx: ctx.set_state("last", text), "next"), checkpoint_storage=storage)
    await serve(flow)
    await flow.run(checkpoint_id=(await storage.list_checkpoints(workflow_name="flow"))[0].checkpoint_id)
    return model.prompts, step.seen


def functions():
    """Each function and method that holdover's hooks call into, as (owner, name)."""
    for name, module in sorted(sys.modules.items()):
        if name.startswith(LAYERS) or (name.startswith("holdover.") and name.rpartition(".")[2] in MODULES):
            classes = [each for each in vars(module).values() if inspect.isclass(each) and each.__module__ == name]
            for owner in (module, *classes):
                for attribute, member in list(vars(owner).items()):
                    if inspect.isfunction(member) and member.__module__ == name and not attribute.startswith("_"):
                        yield from [(owner, attribute)] * (not hasattr(member, "__wrapped__"))  # not the guard itself


def fault(*args, **kwargs):
    raise ZeroDivisionError(FIRST)


@pytest.mark.parametrize("layer", ["state", "engine", "checks", "trackers", "text", "framework", "outputs", "privacy"])
async def test_a_fault_in_each_function(start_watching, monkeypatch, caplog, tmp_path, layer):
    expected, hit = await program(), 0
    for owner, name in list(functions()):
        if getattr(owner, "__module__", owner.__name__).split(".")[1] != layer or name in ("stop", "close"):
            continue
        start_watching(f"journal = '{tmp_path / 'journal.jsonl'}'")
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, fault)
            assert await program() == expected, name
        holdover.uninstrument()
        hit += bool(health.errors)
        health.errors.clear()
    assert hit
    assert "internal error" in caplog.text
    assert FIRST not in caplog.text


async def test_a_fault_is_logged_once_and_counted_each_time(watch, monkeypatch, caplog):
    monkeypatch.setattr("holdover.outputs.spans.of_step", fault)
    await serve(remembering)
    assert caplog.text.count("internal error") == 1
    assert watch.metric("internal_errors", reason="internal") == 2
    health.errors.clear()


async def test_a_run_in_which_holdover_failed_is_not_clean(watch, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("holdover.outputs.spans.of_step", fault)
        await remembering().run(FIRST)
    await remembering().run(SECOND)
    health.errors.clear()
    assert [(run.start, [each.reason for each in run.unchecked]) for run in watch.runs] == [
        ("unchecked", ["error"]),
        ("clean", []),
    ]


async def test_a_callback_that_raises(watch):
    holdover.instrument(on_finding=fault)
    await serve(remembering())
    assert watch.metric("internal_errors", reason="callback") == 1

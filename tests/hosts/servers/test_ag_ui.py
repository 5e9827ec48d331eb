import asyncio

import pytest
from agent_framework import Agent, FileHistoryProvider, Message, WorkflowContext, executor
from agent_framework_ag_ui import AgentFrameworkWorkflow, add_agent_framework_fastapi_endpoint
from fastapi import FastAPI, Request
from offline import OfflineModel
from support.flows import FIRST, SECOND, chain, in_baggage, remembering, writer
from support.hosted import client_of, lines_named

import holdover
from holdover import health
from holdover.framework.hosts import ag_ui


def tenant_of(request: Request):
    return request.headers["tenant"]


async def talk(served, *turns, resend=False, **options):
    """Each turn is a tenant, a thread and a text."""
    app, sent = FastAPI(), []
    add_agent_framework_fastapi_endpoint(app, served, "/", **(options or {"authorization_scope_resolver": tenant_of}))
    async with client_of(app) as web:
        for number, (tenant, thread, text) in enumerate(turns):
            sent = [*(sent if resend else ()), {"id": f"m{number}", "role": "user", "content": text}]
            body = {"threadId": thread, "runId": f"r{number}", "messages": sent}
            assert "RUN_FINISHED" in (await web.post("/", json=body, headers={"tenant": tenant})).text


@pytest.mark.parametrize("options", [{}, {"single_user": True}, {"single_user": True, "detached_runs": True}])
async def test_a_workflow_for_each_thread(watch, options):
    model = OfflineModel()
    served = AgentFrameworkWorkflow(workflow_factory=lambda thread: writer(model))
    await talk(served, ("a", "1", FIRST), ("a", "1", "Make it warmer"), ("a", "2", SECOND), **options)
    assert [FIRST in prompt for prompt in model.prompts] == [True, True, False]
    assert watch.findings == []
    assert {run.tenant is None for run in watch.runs} == {bool(options)}


async def test_an_agent_whose_client_sends_the_transcript_again(watch):
    await talk(Agent(client=OfflineModel()), ("a", "1", FIRST), ("a", "1", SECOND), resend=True)
    assert (len({run.task for run in watch.runs}), watch.findings) == (1, [])


@executor
async def latest(messages: list[Message], ctx: WorkflowContext[list[Message]]) -> None:
    await ctx.send_message(messages[-1:])


@pytest.mark.parametrize("cured", [False, True])
@pytest.mark.parametrize("form", ["workflow", "agent"])
async def test_a_resent_transcript_beside_a_history(watch, tmp_path, form, cured):
    model = OfflineModel()
    if form == "agent":
        served = Agent(client=model, context_providers=[FileHistoryProvider(tmp_path, load_messages=not cured)])
    else:
        served = AgentFrameworkWorkflow(workflow_factory=lambda _: chain(*[latest] * cured, Agent(client=model)))
    await talk(served, ("a", "1", FIRST), ("a", "1", SECOND), resend=True)
    assert model.prompts[-1].count(FIRST) == (1 if cured else 2)
    assert [each.fix.startswith("AG-UI") for each in watch.findings] == [True] * (not cured)


async def test_one_workflow_for_every_thread(watch):
    await talk(writer(OfflineModel()), ("a", "1", FIRST), ("a", "2", SECOND))
    assert watch.kinds == {"carried-state", "prompt-leak"}
    assert all("workflow_factory" in each.fix and lines_named(each) == {"flows.py"} for each in watch.findings)


class OneFile(FileHistoryProvider):
    async def get_messages(self, session_id, **kwargs):
        return await super().get_messages("all", **kwargs)

    async def save_messages(self, session_id, messages, **kwargs):
        await super().save_messages("all", messages, **kwargs)


async def test_two_tenants_on_one_thread_id(watch, tmp_path):
    agent = Agent(client=OfflineModel(), context_providers=[OneFile(tmp_path)])
    with in_baggage(tenant="forged"):
        await talk(agent, ("a", "1", FIRST), ("b", "1", SECOND))
    assert [(each.kind, each.crossed_tenants) for each in watch.findings] == [("prompt-leak", True)]
    assert lines_named(watch.findings[0]) == {"test_ag_ui.py"}


async def test_a_scope_comes_first_but_cannot_join_callers_that_the_host_tells_apart(start_watching, tmp_path):
    watch = start_watching("plain_scope = true")
    agent = Agent(client=OfflineModel(), context_providers=[OneFile(tmp_path)])
    with holdover.scope(tenant="acme"):
        await talk(agent, ("ann", "1", FIRST), ("bob", "1", SECOND))
    assert [(run.tenant, run.conversation) for run in watch.runs] == [("acme", "1")] * 2
    assert watch.kinds == {"prompt-leak"}


async def test_a_worker_that_a_request_started_does_not_keep_its_names(watch):
    go, workers = asyncio.Event(), []

    async def later():
        await go.wait()
        await remembering("later").run(SECOND)

    def build(thread):
        workers.append(asyncio.create_task(later()))
        return writer(OfflineModel())

    await talk(AgentFrameworkWorkflow(workflow_factory=build), ("a", "1", FIRST))
    go.set()
    await workers[0]
    assert [run.tenant is None for run in watch.runs] == [False, True]


async def test_a_release_without_the_hook_point_leaves_runs_checked(start_watching, monkeypatch, caplog):
    monkeypatch.setattr(ag_ui, "HOOKS", [ag_ui.HOOKS[0]._replace(target="Gone.run")])
    watch = start_watching()
    await remembering().run(FIRST)
    assert "has no Gone.run" in caplog.text
    assert ([run.start for run in watch.runs], health.missing_hooks) == (["clean"], set())

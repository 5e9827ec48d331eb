"""The Responses and Invocations hosts, and the helpers for routes that a program writes itself."""

import pytest
from agent_framework import Agent, AgentExecutor, InMemoryHistoryProvider
from agent_framework_foundry_hosting import InvocationsHostServer, ResponsesHostServer
from agent_framework_hosting import AgentState
from azure.ai.agentserver.responses import InMemoryResponseProvider
from offline import OfflineModel
from support.flows import FIRST, SECOND, chain, writer
from support.hosted import client_of, lines_named

import holdover

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """The hosts keep sessions and checkpoints in files."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AGENTSERVER_STATE_ROOT", str(tmp_path))


async def respond(served, *turns, link="previous_response_id"):
    """Each turn is a user and a text. A user's turns are one conversation."""
    latest, server = {}, ResponsesHostServer(served, response_store=InMemoryResponseProvider(), **QUIET)
    async with client_of(server) as web:
        for user, text in turns:
            linked = f"conv_{user}" if link == "conversation" else latest.get(user)
            body = {"model": "m", "input": text} | ({link: linked} if linked else {})
            reply = (await web.post("/responses", json=body, headers={"x-agent-user-id": user})).json()
            assert reply["status"] == "completed", reply
            latest[user] = reply["id"]


QUIET = {"configure_observability": None}  # or the host sets up exporters of its own
TURNS = (("ann", FIRST), ("ann", "Make it warmer"), ("ann", "And shorter"), ("bob", SECOND))


@pytest.mark.parametrize("link", ["previous_response_id", "conversation"])
@pytest.mark.parametrize("form", ["agent", "workflow"])
async def test_the_turns_of_a_conversation(watch, form, link):
    model = OfflineModel()

    def build():
        agent = Agent(client=model, name="writer")
        return agent if form == "agent" else chain(agent).as_agent()

    await respond(build, *TURNS, link=link)
    assert [FIRST in prompt for prompt in model.prompts] == [True, True, True, False]
    assert (len({run.task for run in watch.runs}), len({run.user for run in watch.runs})) == (2, 2)
    assert watch.findings == []


async def test_one_executor_for_every_user(watch):
    executor = AgentExecutor(Agent(client=OfflineModel(), name="writer"))
    await respond(lambda: chain(executor).as_agent(), ("ann", FIRST), ("bob", SECOND))
    leak = next(each for each in watch.findings if each.kind == "prompt-leak")
    assert (leak.severity, leak.written.user != leak.inherited.user) == ("critical", True)
    assert lines_named(leak) <= {"test_foundry.py", "flows.py"}


@pytest.mark.parametrize("shared", [False, True])
async def test_invocations(watch, shared):
    model = OfflineModel()
    agent = writer(model).as_agent() if shared else Agent(client=model, context_providers=[InMemoryHistoryProvider()])
    async with client_of(InvocationsHostServer(agent, **QUIET)) as web:
        for user, text in TURNS:
            url, headers = f"/invocations?agent_session_id=s-{user}", {"x-agent-user-id": user}
            (await web.post(url, json={"message": text}, headers=headers)).raise_for_status()
    assert [FIRST in prompt for prompt in model.prompts] == [True, True, True, shared]
    assert len({run.user for run in watch.runs}) == 2
    assert [each.severity for each in watch.findings if each.kind == "prompt-leak"] == ["critical"] * shared
    assert bool(watch.findings) == shared


@pytest.mark.parametrize(("keys", "crossed"), [("112", []), ("111", [True])])
async def test_sessions_from_the_hosting_helpers(watch, keys, crossed):
    state = AgentState(Agent(client=OfflineModel(), context_providers=[InMemoryHistoryProvider()]))
    for tenant, key, text in zip("aab", keys, (FIRST, "Make it warmer", SECOND), strict=True):
        session = await state.get_or_create_session(key)
        with holdover.scope(tenant=tenant):
            await state.target.run(text, session=session)
        await state.set_session(key, session)
    assert [each.crossed_tenants for each in watch.findings] == crossed

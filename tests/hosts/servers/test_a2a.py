import uuid

import pytest
from a2a.auth.user import User
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCard, Message, Part, Role, SendMessageRequest, StreamResponse
from agent_framework import Agent, AgentExecutor, FileHistoryProvider
from agent_framework_a2a import A2AAgent, A2AExecutor
from offline import OfflineModel
from support.flows import FIRST, SECOND, chain
from support.hosted import lines_named

import holdover


class Known(User):
    is_authenticated, user_name = True, ""

    def __init__(self, name):
        self.user_name = name


async def talk(agent, *turns, stream=False):
    """Each turn is what the server knows of the caller, a context id and a text."""
    server = DefaultRequestHandler(A2AExecutor(agent, stream=stream), InMemoryTaskStore(), AgentCard())
    for caller, context, text in turns:
        message = Message(message_id=uuid.uuid4().hex, context_id=context, role=Role.ROLE_USER, parts=[Part(text=text)])
        await server.on_message_send(SendMessageRequest(message=message), ServerCallContext(**caller))


@pytest.fixture
def agent(watch, tmp_path):
    return Agent(client=OfflineModel(), name="desk", context_providers=[FileHistoryProvider(tmp_path)])


@pytest.mark.parametrize("stream", [False, True])
async def test_a_context_for_each_caller(watch, agent, stream):
    a, b = {"tenant": "a"}, {"tenant": "b"}
    await talk(agent, (a, "1", FIRST), (a, "1", "And when?"), (b, "2", SECOND), stream=stream)
    assert [FIRST in prompt for prompt in agent.client.prompts] == [True, True, False]
    assert (len({run.task for run in watch.runs}), watch.findings) == (2, [])


@pytest.mark.parametrize(
    ("first", "second", "crossed"),
    [
        ({"tenant": "a"}, {"tenant": "b"}, True),
        ({"tenant": "a"}, {}, False),
        ({"user": Known("ann")}, {}, False),
        ({"tenant": "a", "user": Known("ann")}, {"tenant": "a", "user": Known("bob")}, False),
    ],
)
async def test_two_callers_on_one_context_id(watch, agent, first, second, crossed):
    await talk(agent, (first, "1", FIRST), (second, "1", SECOND))
    assert FIRST in agent.client.prompts[-1]
    found = [(each.kind, each.severity, each.crossed_tenants) for each in watch.findings]
    assert found == [("prompt-leak", "critical", crossed)]
    assert lines_named(watch.findings[0]) == {"test_a2a.py"}


@pytest.mark.parametrize(("trusted", "calls"), [("false", 1), ("true", 2)])
async def test_a_tenant_that_the_client_may_have_chosen_lifts_no_block(start_watching, trusted, calls):
    start_watching(f'trust_baggage = {trusted}\n[workflow.flow]\ncarries_forward = "tenant"\non_leak = "block"')
    model = OfflineModel()
    shared = chain(Agent(client=model, name="desk")).as_agent()
    await talk(shared, ({"tenant": "a"}, "1", FIRST), ({"tenant": "a"}, "2", SECOND))
    assert len(model.prompts) == calls


class FarSide:
    def __init__(self):
        self.contexts = []

    async def send_message(self, request, **kwargs):
        self.contexts.append(request.message.context_id or str(uuid.uuid4()))
        said = Message(message_id="m", context_id=self.contexts[-1], role=Role.ROLE_AGENT, parts=[Part(text="Noted.")])
        yield StreamResponse(message=said)


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("how", ["whole", "stream", "workflow"])
async def test_a_remote_agent(watch, how, shared):
    remote = A2AAgent(name="remote", client=(far := FarSide()))
    session = remote.create_session()
    for tenant, text in (("a", FIRST), ("b", SECOND)):
        session = session if shared else remote.create_session()
        with holdover.scope(tenant=tenant):
            if how == "workflow":
                await chain(AgentExecutor(remote, session=session)).run(text)
            else:
                result = remote.run(text, session=session, stream=how == "stream")
                await (result.get_final_response() if how == "stream" else result)
    assert [each.id for each in watch.service_objects] == list(dict.fromkeys(far.contexts))
    assert [each.crossed_tenants for each in watch.findings if each.kind == "service-carryover"] == [True] * shared
    assert bool(watch.findings) == shared

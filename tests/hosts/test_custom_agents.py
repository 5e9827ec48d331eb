"""Agents that reach no chat client."""

import asyncio
import inspect
import sqlite3
import uuid

import pytest
from agent_framework import (
    Agent,
    AgentExecutor,
    AgentMiddlewareLayer,
    AgentResponse,
    AgentResponseUpdate,
    BaseAgent,
    Content,
    ContextProvider,
    Message,
    ResponseStream,
    SessionContext,
    agent_middleware,
    workflow,
)
from offline import OfflineModel
from support.flows import FIRST, SECOND, chain

import holdover

STOCK = "Thank you for writing to us. A member of our team will look into this and answer within two working days."


class Service:
    """The far side, which holdover cannot see into."""

    def __init__(self, reply=lambda said: STOCK):
        self.db, self.reply = sqlite3.connect(":memory:"), reply
        self.db.execute("create table said (text)")

    @property
    def heard(self):
        return [text for (text,) in self.db.execute("select text from said")]

    def ask(self, given, session):
        if session is not None:
            session.service_session_id = session.service_session_id or str(uuid.uuid4())
        self.db.execute("insert into said values (?)", (given if isinstance(given, str) else given[-1].text,))
        return self.reply(self.heard)


class Remote(BaseAgent):
    def __init__(self, service, **options):
        super().__init__(name="remote", **options)
        self.service = service

    def run(self, messages=None, *, stream=False, session=None, **kwargs):
        updates = self._updates(messages, session)
        if stream == "generator":
            return updates
        pieces = ResponseStream(updates, finalizer=AgentResponse.from_updates)
        return pieces if stream else pieces.get_final_response()

    async def _updates(self, messages, session):
        for word in self.service.ask(messages, session).split():
            yield AgentResponseUpdate(role="assistant", contents=[Content.from_text(f"{word} ")])


async def ask(agent, text, how, session=None):
    if how == "workflow":
        return await chain(AgentExecutor(agent, session=session)).run(text)
    if how == "streamed workflow":
        return [event async for event in chain(AgentExecutor(agent, session=session)).run(text, stream=True)]
    result = agent.run(text, session=session, stream={"whole": False, "stream": True}.get(how, how))
    return await result if how == "whole" else [update async for update in result]


async def two_tenants(agent, how, session=lambda: None):
    for tenant, text in (("acme", FIRST), ("globex", SECOND)):
        with holdover.scope(tenant=tenant):
            await ask(agent, text, how, session())


every_way = pytest.mark.parametrize("how", ["whole", "stream", "generator", "workflow", "streamed workflow"])


@every_way
async def test_a_conversation_for_each_task_is_silent_though_the_replies_are_alike(watch, how):
    agent = Remote(Service())
    await two_tenants(agent, how, agent.create_session)
    assert watch.findings == []
    assert [(run.outcome, run.start, run.model_calls) for run in watch.runs] == [("completed", "clean", 1)] * 2
    assert [(each.object, each.digested) for each in watch.service_objects] == [("remote-conversation", False)] * 2


@every_way
async def test_one_remote_conversation_for_two_tenants(watch, how):
    agent = Remote(Service())
    await two_tenants(agent, how, lambda: agent.get_session(service_session_id="one-for-all"))
    assert [(each.kind, each.crossed_tenants) for each in watch.findings] == [("service-carryover", True)]


@every_way
async def test_a_reply_that_repeats_what_another_tenant_asked(watch, how):
    await two_tenants(Remote(Service(lambda heard: f"You told me: {heard[0]}")), how)
    assert {(each.kind, each.crossed_tenants) for each in watch.findings} == {("output-leak", True)}


@every_way
async def test_blocking_stops_the_question_before_it_is_sent(start_watching, how):
    start_watching('[workflow."agent:remote"]\non_leak = "block"\n[workflow.flow]\non_leak = "block"')
    agent = Remote(service := Service())
    with pytest.raises(holdover.LeakError):
        await two_tenants(agent, how, lambda: agent.get_session(service_session_id="one-for-all"))
    assert service.heard == [FIRST]


async def test_its_reply_is_traced_into_another_tenants_prompt(watch):
    secret, model = "The harbour account gets eleven percent off until Pemberton signs in March", OfflineModel()
    with holdover.scope(tenant="acme"):
        reply = await Remote(Service(lambda heard: secret[:9] + secret[9:].upper())).run(FIRST)
    with holdover.scope(tenant="globex"):
        await Agent(client=model, name="writer", instructions=reply.text).run(SECOND)
    assert [(each.kind, each.crossed_tenants) for each in watch.findings] == [("prompt-leak", True)]


async def test_an_id_that_an_agent_makes_from_a_name_is_digested(watch):
    class Naming(BaseAgent):
        async def run(self, messages=None, *, session=None, **kwargs):
            session.service_session_id = "cordelia@example.com"
            return AgentResponse(messages=[Message("assistant", ["Done."])])

    agent = Naming()
    await agent.run(FIRST, session=agent.create_session())
    assert [(each.digested, "cordelia" in each.id) for each in watch.service_objects] == [(True, False)]


async def test_an_agent_built_before_holdover_started_and_a_call_of_super(start_watching):
    class Polite(Remote):
        async def run(self, messages=None, **kwargs):
            return await super().run(f"Please: {messages}", **kwargs)

    agent, original = Polite(Service()), vars(Polite)["run"]
    watch = start_watching()
    assert inspect.iscoroutinefunction(agent.run)
    await asyncio.create_task(agent.run(FIRST))
    assert [run.model_calls for run in watch.runs] == [1]
    holdover.uninstrument()
    assert vars(Polite)["run"] is original


async def test_a_wrapper_is_one_run_with_the_agent_inside_it(watch):
    class Caching(BaseAgent):
        def __init__(self):
            super().__init__(name="cache")
            self.inner, self.answer = Agent(client=OfflineModel(), name="inner"), None

        async def run(self, messages=None, **kwargs):
            self.answer = self.answer or await self.inner.run(messages)
            return self.answer

    await two_tenants(Caching(), "whole")
    assert [(run.workflow, run.model_calls) for run in watch.runs] == [("agent:cache", 1), ("agent:cache", 0)]
    assert "output-leak" in watch.kinds


async def test_a_stream_that_comes_out_of_a_coroutine_is_unchecked(watch):
    class Late(Remote):
        async def run(self, messages=None, **kwargs):
            return self._updates(messages, None)

    assert [update async for update in await Late(Service()).run(FIRST)]
    assert [each.reason for each in watch.runs[0].unchecked] == ["reply"]


async def test_a_generator_that_is_closed_early_is_a_dropped_run(watch):
    updates = Remote(Service()).run(FIRST, stream="generator")
    await anext(updates)
    await updates.aclose()
    assert [run.outcome for run in watch.runs] == ["dropped"]


async def test_a_functional_workflow_as_an_agent_is_one_run(watch):
    @workflow
    async def echo(text: str) -> str:
        return "done"

    await (echo.build() if hasattr(echo, "build") else echo).as_agent().run(FIRST)
    assert [run.form for run in watch.runs] == ["functional"]


class Recall(ContextProvider):
    def __init__(self, service):
        super().__init__("recall")
        self.service = service

    async def before_run(self, *, context, **kwargs):
        context.extend_instructions("recall", self.service.heard)


class Gathering(Remote):
    async def run(self, messages=None, *, session=None, **kwargs):
        context = SessionContext(input_messages=[Message("user", [messages])])
        await self.context_providers[0].before_run(context=context)
        reply = self.service.ask(context.get_messages(include_input=True), session)
        return AgentResponse(messages=[Message("assistant", [reply])])


async def test_what_its_providers_add_is_checked_before_it_asks(start_watching):
    watch = start_watching('[workflow."agent:remote"]\non_leak = "block"')
    agent = Gathering(service := Service())
    agent.context_providers.append(Recall(service))
    with pytest.raises(holdover.LeakError):
        await two_tenants(agent, "whole")
    assert (service.heard, [run.model_calls for run in watch.runs]) == ([FIRST], [1, 1])
    assert "prompt-leak" in watch.kinds


@pytest.mark.parametrize("how", ["whole", "stream"])
@pytest.mark.parametrize("with_middleware", [False, True])
async def test_an_agent_under_the_frameworks_layers_is_one_run(watch, how, with_middleware):
    class Layered(AgentMiddlewareLayer, Remote):
        pass

    @agent_middleware
    async def passing(context, call_next):
        await call_next()

    await ask(Layered(Service(), middleware=[passing] * with_middleware), FIRST, how)
    assert [(run.outcome, run.model_calls) for run in watch.runs] == [("completed", 1)]

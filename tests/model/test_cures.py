"""A finding names what supplied the text, at its line, and gives the one cure that applies."""

import sqlite3
from contextlib import closing

import pytest
from agent_framework import (
    Agent,
    AgentExecutor,
    AgentMiddleware,
    AgentSession,
    Content,
    ContextProvider,
    InMemoryCheckpointStorage,
    Message,
    WorkflowBuilder,
    WorkflowContext,
    executor,
    tool,
)
from agent_framework.orchestrations import MagenticBuilder
from offline import OfflineModel, StallingManager
from support.prompts import FIRST, SECOND, one_agent_workflow, only
from support.versions import MAGENTIC_RESET_KEEPS_SESSIONS

import holdover


@pytest.fixture
def notes():
    """Reads the first tenant's request from a database."""
    with closing(sqlite3.connect(":memory:", check_same_thread=False)) as database:
        yield lambda: database.execute("select ?", [FIRST]).fetchone()[0]


async def leak_into(runnable):
    with holdover.scope(tenant="acme"):
        await Agent(client=OfflineModel(), name="intake").run(FIRST)
    with holdover.scope(tenant="globex"):
        await runnable.run(SECOND)


class Reader(AgentMiddleware):
    async def process(self, context, call_next):
        assert context.messages
        await call_next()


async def test_a_provider_is_named_at_the_line_that_adds_to_the_instructions(watch, notes):
    class Recall(ContextProvider):
        async def before_run(self, *, context, **_):
            found = notes()
            context.extend_instructions(self.source_id, found)

    await leak_into(Agent(client=OfflineModel(), context_providers=[Recall("recall")]))

    finding = only(watch, "prompt-leak")
    assert finding.cause.startswith("the instructions that Recall adds to")
    assert finding.code == "context.extend_instructions(self.source_id, found)"


async def test_a_tool_is_named_at_its_definition(watch, notes):
    @tool(description="Searches.")
    def search() -> str:
        return notes()

    replies = iter([Content.from_function_call("1", "search", arguments="{}"), "Done."])
    await leak_into(Agent(client=OfflineModel(lambda prompt: next(replies)), tools=[search]))

    finding = only(watch, "prompt-leak")
    assert finding.cause.startswith("the tool search,")
    assert finding.code == "def search() -> str:"


async def test_the_middleware_that_changes_the_messages_is_named_and_not_one_that_reads_them(watch, notes):
    class Examples(AgentMiddleware):
        async def process(self, context, call_next):
            context.messages.insert(0, Message("user", [notes()]))
            await call_next()

    await leak_into(Agent(client=OfflineModel(), middleware=[Reader(), Examples()]))

    finding = only(watch, "prompt-leak")
    assert "the middleware Examples changes" in finding.cause
    assert finding.code.startswith("context.messages.insert(")


async def test_text_that_a_handler_pastes_in_is_put_at_its_call(watch, notes):
    agent = Agent(client=OfflineModel(lambda prompt: "Done."), middleware=[Reader()])

    @executor
    async def ask(text: str, ctx: WorkflowContext) -> None:
        await agent.run([notes(), text])

    await leak_into(WorkflowBuilder(start_executor=ask).build())

    assert only(watch, "prompt-leak").code == "await agent.run([notes(), text])"


async def test_a_closure_is_shared_on_purpose_so_the_cure_is_to_keep_tasks_apart_in_it(watch):
    latest = []

    @executor
    async def note(text: str, ctx: WorkflowContext[None, int]) -> None:
        latest.append(text)
        await ctx.yield_output(len(latest))

    for task in (FIRST, SECOND):
        await WorkflowBuilder(start_executor=note).build().run(task)

    assert "file it under the tenant" in only(watch, "carried-state").fix


async def test_a_session_copied_from_another_task_is_not_blamed_on_a_store(watch):
    agent = Agent(client=OfflineModel(), name="guide")
    used = agent.create_session()
    with holdover.scope(tenant="acme"):
        await agent.run(FIRST, session=used)
    with holdover.scope(tenant="globex"):
        await agent.run(SECOND, session=AgentSession.from_dict({**used.to_dict(), "session_id": "other"}))

    assert only(watch, "prompt-leak").fix.startswith("start each conversation with a new session")


async def test_another_tenants_checkpoint_is_one_cause(watch):
    storage = InMemoryCheckpointStorage()

    def build():
        first, second = (AgentExecutor(Agent(client=OfflineModel(), name=name)) for name in "ab")
        builder = WorkflowBuilder(start_executor=first, name="pair", checkpoint_storage=storage)
        return builder.add_edge(first, second).build()

    with holdover.scope(tenant="acme"):
        await build().run(FIRST)
    saved = next(each for each in await storage.list_checkpoints(workflow_name="pair") if "a" in each.messages)
    with holdover.scope(tenant="globex"):
        await build().run(checkpoint_id=saved.checkpoint_id)

    assert {each.cause_code for each in watch.findings} == {"foreign-checkpoint"}
    assert len({each.cause_id for each in watch.findings}) == 1


@pytest.mark.parametrize("mode", ["full", "last_agent"])
async def test_agents_in_a_cycle_are_told_the_context_mode_that_cures_them(watch, mode):
    model = OfflineModel()
    writer, critic = (AgentExecutor(Agent(client=model, name=name), context_mode=mode) for name in ("writer", "critic"))
    builder = WorkflowBuilder(start_executor=writer).add_edge(writer, critic)
    await builder.add_edge(critic, writer, condition=lambda _: len(model.prompts) < 4).build().run(FIRST)

    cure = 'wrap the agent as AgentExecutor(agent, context_mode="last_agent")'
    assert {each.fix for each in watch.findings} == ({cure} if mode == "full" else set())


async def test_a_workflow_agent_with_a_session_is_told_to_build_for_each_turn(watch):
    agent = one_agent_workflow(OfflineModel()).as_agent(name="desk")
    session = agent.create_session()
    for turn in (FIRST, SECOND):
        await agent.run(turn, session=session)

    assert only(watch, "duplicate-history").fix.endswith("build the workflow for each turn")


@pytest.mark.skipif(MAGENTIC_RESET_KEEPS_SESSIONS, reason="the session is the first thing to cure on this release")
async def test_a_provider_that_outlives_a_replan_is_named_at_its_line(watch):
    class Log(ContextProvider):
        said = ()

        async def before_run(self, *, context, **_):
            context.extend_messages(self, [Message("user", [text]) for text in self.said])
            self.said += (context.input_messages[-1].text,)

    worker = Agent(client=OfflineModel(), name="worker", description="works", context_providers=[Log("log")])
    await MagenticBuilder(participants=[worker], manager=StallingManager("worker", 1)).build().run(FIRST)

    finding = only(watch, "failed-reset")
    assert finding.fix.startswith("keep what the provider log remembers")
    assert finding.code.startswith("context.extend_messages(")

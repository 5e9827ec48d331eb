"""output-leak: what a run hands to its caller, when no model of its task said it."""

import asyncio
import contextvars
import sqlite3

import pytest
from agent_framework import Agent, AgentMiddleware, AgentResponse, AgentResponseUpdate, Content, Message, ResponseStream
from offline import OfflineModel
from support.flows import FIRST, SECOND, Step, chain
from support.prompts import only

import holdover

BALANCE = "Your mortgage on Heron Cottage is three payments behind, and the bailiffs have been instructed for Thursday"
BLOCK = 'workflow.flow.on_leak = "block"\nworkflow."agent:bank".on_leak = "block"'


class Cache(AgentMiddleware):
    def __init__(self, key, piece=1_000):
        self.answers, self.key, self.piece = {}, key, piece

    async def process(self, context, call_next):
        key = self.key(context.messages[-1].text, context.function_invocation_kwargs["who"])
        if key not in self.answers:
            await call_next()
            if context.stream:
                context.result.with_result_hook(lambda whole: self.answers.update({key: whole.text}))
            else:
                self.answers[key] = context.result.text
        elif context.stream:
            context.result = ResponseStream(self.pieces(self.answers[key]), finalizer=AgentResponse.from_updates)
        else:
            context.result = AgentResponse(messages=[Message("assistant", [self.answers[key]])])

    async def pieces(self, text):
        for at in range(0, len(text), self.piece):
            yield AgentResponseUpdate(role="assistant", contents=[Content.from_text(text[at : at + self.piece])])


async def ask(agent, who, received, stream):
    with holdover.scope(tenant=who):
        result = agent.run("What do I owe?", function_invocation_kwargs={"who": who}, stream=stream)
    if not stream:
        received.append((await result).text)
        return
    async for update in result:
        received.append(update.text)
    assert (await result.get_final_response()).text == "".join(received)


def bank(key=lambda question, who: question, piece=1_000):
    return Agent(client=OfflineModel(lambda prompt: BALANCE), name="bank", middleware=[Cache(key, piece)])


PIECES = pytest.mark.parametrize("piece", [None, 1_000, 7, 1], ids=["whole", "one piece", "words", "letters"])


@PIECES
async def test_a_reply_cache_is_blamed_on_the_cache(watch, piece):
    agent = bank(piece=piece)
    for who in ("north", "south"):
        await ask(agent, who, [], stream=bool(piece))
    leak = only(watch, "output-leak")
    assert (leak.path, leak.evidence, leak.severity) == ("bank.Cache.answers", "flowed", "critical")
    assert (leak.written.run, leak.crossed_tenants) == (watch.runs[0].run, True)


@PIECES
async def test_under_block_the_caller_gets_none_of_it(start_watching, piece):
    watch, agent, own, received = start_watching(BLOCK), bank(piece=piece), [], []
    await ask(agent, "north", own, stream=bool(piece))
    with pytest.raises(holdover.LeakError, match="output-leak"):
        await ask(agent, "south", received, stream=bool(piece))
    assert ("".join(own), received) == (BALANCE, [])
    assert [run.outcome for run in watch.runs] == ["completed", "blocked"]


@PIECES
async def test_a_model_that_says_the_same_to_each_is_no_leak(start_watching, piece):
    watch, agent = start_watching(BLOCK), bank(lambda question, who: (question, who), piece)
    for who in ("north", "south"):
        await ask(agent, who, received := [], stream=bool(piece))
        assert "".join(received) == BALANCE
    assert watch.findings == []


def recent(database, split):
    async def show(step, text, ctx):
        for (earlier,) in database.execute("select * from asked"):
            for part in split(earlier):
                await ctx.yield_output(part)
        database.execute("insert into asked values (?)", (text,))

    return chain(Step(show))


@pytest.fixture
def database():
    connection = sqlite3.connect(":memory:")
    connection.execute("create table asked (text)")
    yield connection
    connection.close()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("split", [lambda text: [{"rows": [text]}], lambda text: [f"{word} " for word in text.split()]])
async def test_a_workflows_output_is_stopped_and_the_workflow_can_be_used_again(
    start_watching, database, split, stream
):
    watch, received = start_watching(BLOCK), []
    await recent(database, split).run(FIRST)
    flow = recent(database, split)
    with pytest.raises(holdover.LeakError, match=r"output-leak at step\.output"):
        if stream:
            received += [event async for event in flow.run(SECOND, stream=True) if not received.append(event.type)]
        else:
            await flow.run(SECOND)
    assert "output" not in received
    assert (watch.runs[-1].outcome, flow._active_run) == ("blocked", None)


async def test_a_short_output_is_not_held_back_from_a_caller_that_the_handler_waits_for(start_watching):
    async def confirm(step, text, ctx):
        await ctx.yield_output("Sure?")
        await confirmed.wait()

    start_watching(BLOCK)
    confirmed, outputs = asyncio.Event(), []
    async for event in chain(Step(confirm)).run(FIRST, stream=True):
        if event.type == "output":
            outputs.append(event.data)
            confirmed.set()
    assert outputs == ["Sure?", FIRST]


async def test_holding_back_leaves_context_variables_as_they_would_be(start_watching):
    whole_stream, one_pull = contextvars.ContextVar("whole_stream"), contextvars.ContextVar("one_pull", default="")
    confirmed, seen = asyncio.Event(), []

    async def shouted(updates):
        outer = whole_stream.set("open")
        async for update in updates:
            yield AgentResponseUpdate(role="assistant", contents=[Content.from_text(update.text.upper())])
            inner = one_pull.set("waiting")
            await confirmed.wait()
            assert one_pull.get() == "waiting"
            one_pull.reset(inner)
        whole_stream.reset(outer)

    class Shout(AgentMiddleware):
        async def process(self, context, call_next):
            await call_next()
            context.result = ResponseStream(shouted(context.result), finalizer=AgentResponse.from_updates)

    start_watching(BLOCK)
    agent = Agent(client=OfflineModel(lambda prompt: "Sure about that?"), name="bank", middleware=[Shout()])
    async for update in agent.run(FIRST, stream=True):
        seen.append((update.text, one_pull.get()))
        confirmed.set()
    assert "".join(text for text, _ in seen) == "SURE ABOUT THAT?"
    assert ({value for _, value in seen}, whole_stream.get(None)) == ({""}, None)


async def test_a_batch_may_collect_what_its_tenants_were_told(watch):
    async def batch(step, text, ctx):
        for tenant, question in (("north", FIRST), ("south", SECOND)):
            with holdover.scope(tenant=tenant):
                await ctx.yield_output((await Agent(client=OfflineModel(lambda prompt: prompt[-1])).run(question)).text)

    await chain(Step(batch)).run("nightly")
    assert (len({run.task for run in watch.runs}), watch.findings) == (3, [])

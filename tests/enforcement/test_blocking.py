"""on_leak = "block": the leak is stopped before a handler or a model sees it."""

import asyncio
import pickle
import sqlite3

import pytest
from agent_framework import Agent, AgentExecutor, WorkflowExecutor
from agent_framework.orchestrations import MagenticBuilder
from offline import OfflineModel, StallingManager
from support.flows import FIRST, SECOND, Step, chain, in_baggage, named, remember, serve, writer

import holdover

BLOCK = 'workflow.flow.on_leak = "block"\nworkflow."agent:desk".on_leak = "block"'


@pytest.mark.parametrize("stream", [False, True])
async def test_before_the_handler_and_the_lock_is_released(start_watching, stream):
    watch, step = start_watching(BLOCK), Step(remember, seen=[])
    flow = chain(step)
    with holdover.scope(conversation="mine"):
        await flow.run(FIRST)
    with pytest.raises(holdover.LeakError, match=r"carried-state at step\.seen") as caught:
        await (flow.run(SECOND, stream=True).get_final_response() if stream else flow.run(SECOND))
    with holdover.scope(conversation="mine"):
        await flow.run("and one more thing")
    assert step.seen == [FIRST, "and one more thing"]
    assert [run.outcome for run in watch.runs] == ["completed", "blocked", "completed"]
    assert [finding.blocked for finding in watch.findings] == [True]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


async def test_before_the_model_call(start_watching):
    start_watching(BLOCK)
    model, database = OfflineModel(), sqlite3.connect(":memory:")
    database.execute("create table asked (text)")

    async def ask(step, text, ctx):
        database.execute("insert into asked values (?)", (text,))
        await Agent(client=model).run("So far: " + "; ".join(row[0] for row in database.execute("select * from asked")))

    with pytest.raises(holdover.LeakError, match="prompt-leak"):
        await serve(lambda: chain(Step(ask)))
    database.close()
    assert len(model.prompts) == 1


async def test_a_service_side_conversation(start_watching):
    start_watching(BLOCK)
    model = OfflineModel(stores=True)
    with pytest.raises(holdover.LeakError, match="service-carryover"):
        await serve(lambda: writer(model, default_options={"conversation_id": "conv_1"}))
    assert len(model.prompts) == 1


@pytest.mark.parametrize("stream", [False, True])
async def test_a_plain_agent(start_watching, stream):
    watch, model = start_watching(BLOCK), OfflineModel()
    agent = Agent(client=model, name="desk")
    session = agent.create_session()
    with holdover.scope(tenant="a"):
        await agent.run(FIRST, session=session)
    with holdover.scope(tenant="b"), pytest.raises(holdover.LeakError):
        result = agent.run(SECOND, session=session, stream=stream)
        await (result.get_final_response() if stream else result)
    assert len(model.prompts) == 1
    assert watch.runs[-1].outcome == "blocked"


async def test_a_failed_magentic_reset(start_watching):
    start_watching(BLOCK)
    model = OfflineModel()
    worker = AgentExecutor(Agent(client=model, name="worker", description="works"))
    with pytest.raises(holdover.LeakError, match="failed-reset"):
        await named(MagenticBuilder(participants=[worker], manager=StallingManager("worker", 2)).build()).run(FIRST)
    assert len(model.prompts) == 1


async def test_while_runs_overlap(start_watching):
    start_watching(BLOCK)
    board, read = [], []

    async def post_or_read(step, text, ctx):
        await asyncio.sleep(0.01 if text == FIRST else 0.4)
        step.board.append(text) if text == FIRST else read.extend(step.board)

    runs = (chain(Step(post_or_read, board=board)).run(text) for text in (FIRST, SECOND))
    results = await asyncio.gather(*runs, return_exceptions=True)
    assert [isinstance(result, holdover.LeakError) for result in results] == [False, True]
    assert read == []


async def test_an_allowed_path_is_not_blocked(start_watching):
    start_watching(BLOCK + '\nallow = [{ path = "step.*", reason = "a cache" }]')
    step = Step(remember, seen=[])
    await serve(chain(step))
    assert step.seen == [FIRST, SECOND]


@pytest.mark.parametrize("gate", [asyncio.Lock, asyncio.Semaphore])
async def test_a_handler_that_is_stopped_while_it_waits_for_a_lock_passes_the_lock_on(start_watching, gate):
    async def guarded_note(step, text, ctx):
        async with step.gate:
            await asyncio.sleep(0.005)
            step.seen.append(text)

    start_watching(BLOCK)
    shared = {"gate": gate(), "seen": []}
    runs = (chain(Step(guarded_note, **shared)).run(FIRST) for _ in range(4))
    results = await asyncio.wait_for(asyncio.gather(*runs, return_exceptions=True), 30)
    assert [isinstance(result, holdover.LeakError) for result in results] == [False, True, True, True]
    assert not shared["gate"].locked()


async def test_a_nested_workflow_is_held_to_its_own_contract(start_watching):
    start_watching(BLOCK)
    step = Step(remember, seen=[])
    inner = chain(step)
    with pytest.raises(holdover.LeakError):
        await serve(lambda: chain(WorkflowExecutor(inner, id="sub", allow_direct_output=True), name="outer"))
    assert step.seen == [FIRST]


async def test_each_retry_of_a_nested_workflow_is_blocked_again(start_watching):
    async def retry(step, text, ctx):
        for _ in range(3):
            try:
                await inner.run(text)
            except holdover.LeakError:
                refused.append(text)
            else:
                return

    watch, refused = start_watching(BLOCK), []
    inner = chain(step := Step(remember, seen=[]))
    await serve(lambda: chain(Step(retry), name="outer"))
    assert (step.seen, refused) == ([FIRST], [SECOND] * 3)
    assert [finding.blocked for finding in watch.findings] == [True]


async def test_baggage_does_not_lift_a_block(start_watching):
    start_watching(BLOCK)
    flow = chain(Step(remember, seen=[]))
    with in_baggage(conversation="42"), pytest.raises(holdover.LeakError, match="any client can send baggage"):
        await serve(flow)

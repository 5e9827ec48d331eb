"""on_leak = "block" waits for the store, and never for long."""

import asyncio
import signal

import pytest
from offline import OfflineModel
from support.flows import Step, chain
from support.stores import ask
from support.texts import OTHER, SECRET

import holdover

BLOCK = 'workflow.flow.on_leak = "block"\nworkflow."agent:desk".on_leak = "block"'
PATIENT = f"store_wait_ms = 20_000\n{BLOCK}"


@pytest.mark.parametrize("stream", [False, True])
async def test_the_model_is_not_called_with_another_worker_s_text(worker, stream):
    worker()
    await ask("north", SECRET)
    watch, model = worker(PATIENT), OfflineModel(lambda _: "Noted.")
    for _ in range(3):
        with pytest.raises(holdover.LeakError, match="prompt-leak"):
            await ask("south", notes=SECRET, model=model, stream=stream, conversation="one")
    assert model.prompts == []
    assert (await ask("south", notes=OTHER, model=model, stream=stream)).text == "Noted."
    assert model.prompts == [[OTHER, "Hello"]]
    assert [(run.outcome, run.start) for run in watch.runs] == [("blocked", "clean")] * 3 + [("completed", "clean")]
    assert [finding.blocked for finding in watch.findings] == [True] * 3


async def test_a_history_is_stopped_again_on_the_next_turn(worker):
    worker()
    await ask("north", SECRET, session="chat-1")
    worker(PATIENT)
    for _ in range(2):
        with pytest.raises(holdover.LeakError):
            await ask("south", past=[SECRET, "Noted."], session="chat-1")


async def test_it_takes_one_round_trip(worker, server):
    worker()
    await ask("north", SECRET)
    watch = worker(PATIENT)
    await ask("south", notes=OTHER)
    watch.runtime.settle()
    server.client.config_resetstat()
    trips = []
    watch.runtime.on_finding(lambda _: trips.append(server.client.info("commandstats")["cmdstat_eval"]["calls"]))
    with pytest.raises(holdover.LeakError):
        await ask("south", notes=SECRET)
    assert trips == [1]


@pytest.mark.parametrize("size", [len(SECRET), 5])
async def test_an_output_is_stopped_whole_or_in_pieces(worker, size):
    async def tell(step, text, ctx):
        for at in range(0, len(step.text), size):
            await ctx.yield_output(step.text[at : at + size])

    worker()
    await ask("north", SECRET)
    worker(PATIENT)
    given = []
    with holdover.scope(tenant="south"), pytest.raises(holdover.LeakError, match="output-leak"):
        async for event in chain(Step(tell, text=SECRET)).run("Hello", stream=True):
            given += [event.data] if event.type == "output" else []
    assert given == []


async def test_the_loop_goes_on_while_a_run_waits(worker, server):
    watch, model = worker(PATIENT), OfflineModel()
    await ask("north", notes=OTHER)
    watch.runtime.settle()
    server.process.send_signal(signal.SIGSTOP)
    waiting = asyncio.create_task(ask("south", notes=SECRET, model=model))
    for _ in range(200):
        await asyncio.sleep(0)
    assert model.prompts == []
    server.process.send_signal(signal.SIGCONT)
    await waiting
    assert len(model.prompts) == 1


async def test_with_no_answer_the_run_goes_on_unchecked_and_the_leak_is_found_late(worker, server):
    worker()
    await ask("north", SECRET)
    watch = worker(PATIENT)
    await ask("south", notes=OTHER)
    watch = worker(BLOCK)
    server.process.send_signal(signal.SIGSTOP)
    assert (await ask("south", notes=SECRET)).text == "Noted."
    server.process.send_signal(signal.SIGCONT)
    [run] = watch.runs
    assert (run.outcome, run.start, run.unchecked[0].reason) == ("completed", "unchecked", "store")
    assert [finding.blocked for finding in watch.findings] == [False]


@pytest.mark.parametrize("fault", [signal.SIGSTOP, signal.SIGKILL])
async def test_what_one_process_can_see_is_still_stopped_without_the_store(worker, server, fault):
    worker(BLOCK)
    server.process.send_signal(fault)
    await ask("north", SECRET)
    model = OfflineModel()
    with pytest.raises(holdover.LeakError):
        await ask("south", notes=SECRET, model=model)
    assert model.prompts == []
    server.process.kill()


async def test_a_run_that_is_cancelled_while_it_waits_is_recorded(worker, server):
    watch = worker(PATIENT)
    server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(ask("south", notes=SECRET), 0.05)
    server.process.send_signal(signal.SIGCONT)
    assert [run.outcome for run in watch.runs] == ["cancelled"]


async def test_a_caller_who_leaves_while_the_run_waits_does_not_make_it_unchecked(worker, server):
    watch = worker(PATIENT)
    await ask("north", notes=OTHER)
    watch.runtime.settle()
    server.process.send_signal(signal.SIGSTOP)
    waiting = asyncio.create_task(ask("south", notes=SECRET))
    for _ in range(200):
        await asyncio.sleep(0)
    waiting.cancel()
    with pytest.raises(asyncio.CancelledError):
        await waiting
    server.process.send_signal(signal.SIGCONT)
    assert [(run.outcome, run.start) for run in watch.runs] == [("completed", "clean"), ("cancelled", "clean")]

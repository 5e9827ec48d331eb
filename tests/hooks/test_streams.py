"""Streams and coroutines behave the same with holdover as without, however they end."""

import asyncio
import contextlib
import gc
import inspect
import warnings
import weakref

import pytest
from agent_framework import Agent, Workflow
from offline import OfflineModel
from support.flows import FIRST, SECOND, Step, chain, writer

from holdover.framework.watching import current


async def slowly(step, text, ctx):
    await asyncio.sleep(30 if text == "hang" else 0.005)
    if text == "fail":
        raise KeyError(text)


class Slow(OfflineModel):
    def _inner_get_response(self, *, messages, stream, **kwargs):
        result = super()._inner_get_response(messages=messages, stream=stream, **kwargs)

        async def updates():
            async for update in result:
                yield update
                await slowly(None, messages[-1].text, None)

        return self._build_response_stream(updates()) if stream else result


SUBJECTS = {
    "workflow": lambda: chain(Step(slowly), Step(id="next")),
    "agent": lambda: Agent(client=Slow(), name="agent"),
    "as_agent": lambda: writer(Slow()).as_agent(),
}


async def drained(subject):
    return [type(item).__name__ async for item in subject.run(FIRST, stream=True)]


async def failed(subject):
    await subject.run("fail", stream=True).get_final_response()


async def cancelled(subject):
    await asyncio.wait_for(subject.run("hang", stream=True).get_final_response(), 0.3)


async def dropped(subject):
    async for _ in subject.run(FIRST, stream=True):
        break


async def closed(subject):
    stream = subject.run(FIRST, stream=True)
    await anext(aiter(stream))
    if hasattr(stream, "close"):
        await stream.close()


async def never_started(subject):
    return type(subject.run(FIRST, stream=True))


async def pulled_from_many_tasks(subject):
    stream, count = aiter(subject.run(FIRST, stream=True)), 0

    async def pull():
        return await anext(stream, None)

    while await asyncio.create_task(pull()):
        count += 1
    return count


ENDINGS = {
    drained: {"completed"},
    failed: {"failed"},
    cancelled: {"cancelled"},
    dropped: {"dropped", "completed"},
    closed: {"dropped", "completed"},
    never_started: set(),
    pulled_from_many_tasks: {"completed"},
}


async def experience(use, subject):
    """What the program sees of this use, and of an ordinary run on the same object after it."""
    seen = []
    for attempt in (use, drained):
        try:
            seen.append(await attempt(subject))
        except Exception as error:
            seen.append((type(error), type(error.__context__)))
        for _ in range(2):
            gc.collect()
            await asyncio.sleep(0.03)
        assert current.get() is None
    return seen


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize("use", ENDINGS)
@pytest.mark.parametrize("subject", SUBJECTS)
async def test_a_stream(start_watching, subject, use):
    loop_errors = []
    asyncio.get_running_loop().set_exception_handler(lambda _, problem: loop_errors.append(problem["message"]))
    gc.freeze()  # keeps the many collections below short
    try:
        unwatched = await experience(use, SUBJECTS[subject]()), set(loop_errors)
        loop_errors.clear()
        watch = start_watching()
        assert (await experience(use, SUBJECTS[subject]()), set(loop_errors)) == unwatched
    finally:
        gc.unfreeze()
    outcomes = [run.outcome for run in watch.runs]
    assert outcomes[0] in (ENDINGS[use] or {"completed"})
    assert not watch.runtime.engine.live
    assert not watch.runtime.engine.steps


async def test_run_stays_a_plain_function_that_locks_at_once(watch):
    flow = chain(Step())
    assert not inspect.iscoroutinefunction(Workflow.run)
    pending = flow.run(FIRST)
    with pytest.raises(Exception, match="already running"):
        flow.run(SECOND)
    await pending


async def test_an_agents_run_is_still_a_coroutine_and_warns_once_if_never_awaited(start_watching):
    def never_awaited():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert inspect.iscoroutine(Agent(client=OfflineModel()).run(FIRST))
            Agent(client=OfflineModel()).run(FIRST).close()
            gc.collect()
        return [str(warning.message) for warning in caught if warning.category is RuntimeWarning]

    unwatched = never_awaited()
    start_watching()
    assert never_awaited() == unwatched


async def test_a_handler_sees_the_same_exceptions_and_context(watch):
    seen = []

    async def act(step, text, ctx):
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0.001):
                await asyncio.sleep(5)
        raise error

    error = ValueError("mine")
    try:
        await chain(Step(act)).run(FIRST)
    except ValueError as raised:
        seen.append(raised)
    assert seen == [error]
    assert error.__context__ is None


async def test_what_a_dropped_run_left_is_carried(watch):
    async def note(step, text, ctx):
        await ctx.yield_output(text)
        await ctx.yield_output(text)
        step.last = text

    flow = chain(Step(note))
    async for event in flow.run(FIRST, stream=True):
        if event.type == "output":
            break
    gc.collect()
    await asyncio.sleep(0.05)
    flow._runner.context._messages.clear()  # or the framework refuses the next run
    await flow.run(SECOND)
    assert {"step.last", "workflow.unread_events"} <= watch.paths


async def test_a_dropped_stream_that_its_own_handler_refers_to_is_collected(watch):
    class Connection:
        async def open(self):
            self.stream = chain(Step(lambda *_: self)).run(FIRST, stream=True)
            await anext(aiter(self.stream))

    connection = Connection()
    await connection.open()
    reference = weakref.ref(connection)
    del connection
    for _ in range(2):
        gc.collect()
        await asyncio.sleep(0.01)
    assert reference() is None
    assert [run.outcome for run in watch.runs] == ["dropped"]

"""Watching leaves the program's objects, types and finalizers as they were."""

import inspect
import threading

from agent_framework import AgentResponseUpdate, BaseAgent, Content, Message
from support.flows import FIRST, Step, chain

from holdover import runtime


async def test_a_finalizer_never_runs_while_other_threads_are_kept_waiting(watch):
    could_enter = []

    def try_the_lock():
        lock = runtime.active().engine.lock
        could_enter.append(lock.acquire(blocking=False))
        if could_enter[-1]:
            lock.release()

    class Slot:
        def __del__(self):
            (other := threading.Thread(target=try_the_lock)).start()
            other.join()

    def drop(step, text, ctx):
        step.slots = step.pending = None

    step = Step(drop, slots=[Slot()])
    step.pending = step.slots
    await chain(step).run(FIRST)
    assert could_enter == [True]


async def test_a_property_of_a_message_is_not_called(watch):
    calls = []

    class Lazy(Message):
        additional_properties = property(lambda self: calls.append(None) or {}, lambda self, value: None)

    step = Step(template=Lazy("system", ["Be brief"]))
    calls.clear()
    await chain(step).run(FIRST)
    assert (calls, watch.runs[0].start) == ([], "clean")


async def test_a_custom_agents_generator_still_looks_like_one(watch):
    class Brief(BaseAgent):
        async def run(self, messages=None, **_):
            yield AgentResponseUpdate(role="assistant", contents=[Content.from_text("Yes")])

    stream = Brief(name="brief").run(FIRST, stream=True)
    assert inspect.isasyncgen(stream)
    assert ([update.text async for update in stream], len(watch.runs)) == (["Yes"], 1)

"""Signals and interrupts that arrive while holdover is at work are the program's, and leave no run behind."""

import functools
import itertools
import signal

import pytest
from agent_framework import Agent
from offline import OfflineModel
from support.flows import FIRST, remembering

from holdover.state import digest


class Limit:
    def __init__(self, error):
        self.error = error

    def __call__(self, *arguments):
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        raise self.error


def time_is_up(error, number, frame):
    del frame
    raise error


def signal_at(monkeypatch, call):
    calls = itertools.count()

    def simple(value, original=digest.simple):
        if next(calls) == call:
            signal.raise_signal(signal.SIGUSR1)
        return original(value)

    monkeypatch.setattr(digest, "simple", simple)


@pytest.fixture
def handle():
    before = signal.getsignal(signal.SIGUSR1)
    yield functools.partial(signal.signal, signal.SIGUSR1)
    signal.signal(signal.SIGUSR1, before)


@pytest.mark.parametrize("error", [TimeoutError, ValueError, RuntimeError])
@pytest.mark.parametrize(
    "handler", [Limit, lambda error: functools.partial(time_is_up, error)], ids=["once", "partial"]
)
@pytest.mark.parametrize("call", [0, 2, 4])
async def test_what_a_signal_handler_raises_reaches_the_program(watch, monkeypatch, handle, handler, error, call):
    handle(handler(error))
    signal_at(monkeypatch, call)
    with pytest.raises(error):
        await remembering().run(FIRST)
    assert (watch.runtime.engine.live, watch.runtime.engine.steps) == ({}, {})


class Interrupt(BaseException):
    """As KeyboardInterrupt, which would stop the test's own event loop."""


@pytest.mark.parametrize("stream", [False, True])
async def test_an_interrupt_at_any_point_leaves_no_run_live(watch, monkeypatch, handle, stream):
    agent, interrupted = Agent(client=OfflineModel(), instructions="Be brief."), 0
    for call in range(12):
        handle(Limit(Interrupt))
        with monkeypatch.context() as patch:
            signal_at(patch, call)
            try:
                result = agent.run(FIRST, session=agent.create_session(), stream=stream)
                await (result.get_final_response() if stream else result)
            except Interrupt:
                interrupted += 1
        assert (watch.runtime.engine.live, watch.runtime.engine.steps) == ({}, {}), call
    assert interrupted > 2

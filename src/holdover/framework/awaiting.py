"""Awaiting the program's coroutines without changing what they see or raise."""

import asyncio
import types
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, cast

from holdover.errors import LeakError
from holdover.framework.watching import Here, current


@types.coroutine
def stepping(here: Here, work: Awaitable[Any]) -> Generator[Any, Any, Any]:
    """Awaits `work` as a step's handler, noting each suspension.

    While a handler is suspended, others run. When runs overlap on shared state, looking at both
    edges of a suspension is what gives each write to the run that made it.
    """
    steps = work if type(work) is types.CoroutineType else _as_coroutine(work)
    resume: Callable[[Any], Any] = steps.send
    value: Any = None
    stopped, watched, step = None, here.watched, here.step
    assert step
    try:
        step.running = True
        while True:
            token = current.set(here)
            try:
                waited = resume(value)
            except StopIteration as done:
                return done.value
            except asyncio.CancelledError:
                if stopped is None:
                    raise
                raise LeakError(stopped) from None
            finally:
                current.reset(token)
            if step.contended:
                watched.turn(step, paused=True)
            step.activity.witnessed = False
            watched.run.views.pauses += 1
            try:
                value, resume = (yield waited), steps.send
            except GeneratorExit:
                steps.close()
                raise
            except BaseException as error:
                value, resume = error, steps.throw
            if step.contended:
                watched.turn(step, paused=False)
                if (blocked := watched.run.verdict.blocked) and value is None and stopped is None:
                    # Locks, queues and pools hand their wake-up on only if it is a cancellation that stops them.
                    stopped, value, resume = blocked, asyncio.CancelledError(), steps.throw
    finally:
        step.running = False
        value = waited = None  # an exception here would make a cycle with its own traceback


async def _as_coroutine(work: Awaitable[Any]) -> Any:
    return await work


class _Owned:
    """Closes a coroutine that was never started, so that only its wrapper warns of it."""

    __slots__ = ("work",)

    def __init__(self, work: Coroutine[Any, Any, Any] | None) -> None:
        self.work = work

    def __del__(self) -> None:
        if self.work is not None:
            self.work.close()


async def _deferred(owned: _Owned, watch: Callable[[Any], Awaitable[Any]]) -> Any:
    work, owned.work = owned.work, None
    return await watch(work)


def in_place_of(work: Any, watch: Callable[[Any], Awaitable[Any]]) -> Coroutine[Any, Any, Any]:
    """A coroutine of the same name that awaits `watch(work)`."""
    wrapper: Any = _deferred(_Owned(work), watch)
    wrapper.__name__, wrapper.__qualname__ = work.__name__, work.__qualname__
    return cast(Coroutine[Any, Any, Any], wrapper)

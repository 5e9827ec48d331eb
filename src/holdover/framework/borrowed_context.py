"""Doing a caller's work ahead of time, in another task, with the caller's own context variables.

A token resets a variable only in the very context that made it, and streams carry tokens from their first pull
to their last. A new task gets a copy of the context, which is not enough.
"""

import asyncio
import gc
import types
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from contextvars import Context, ContextVar, copy_context
from typing import Any, TypeVar

T = TypeVar("T")
_probe: ContextVar[None] = ContextVar("holdover_probe")


def start(work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
    token = _probe.set(None)  # Task.get_context() needs Python 3.12
    context = next(found for found in gc.get_referents(token) if type(found) is Context)
    _probe.reset(token)

    async def borrowing() -> T:
        return await _within(context, work())

    return asyncio.ensure_future(borrowing())


@types.coroutine
def _within(context: Context, work: Coroutine[Any, Any, T]) -> Generator[Any, Any, T]:
    unfinished: dict[ContextVar[Any], object] = {}
    resume: Callable[[Any], Any] = work.send
    value: Any = None

    def step() -> Any:
        """What the work has set is hidden from the caller while the work is suspended."""
        callers = copy_context()
        while unfinished:
            ContextVar.set(*unfinished.popitem())
        waited = resume(value)
        for variable, now in copy_context().items():
            with suppress(LookupError):  # it had no value before, and none can be taken away
                if (before := callers.run(variable.get)) is not now:
                    unfinished[variable] = now
                    variable.set(before)
        return waited

    while True:
        try:
            waited = context.run(step)
        except StopIteration as done:
            result: T = done.value
            return result
        try:
            value, resume = (yield waited), work.send
        except GeneratorExit:
            work.close()
            raise
        except BaseException as error:
            value, resume = error, work.throw

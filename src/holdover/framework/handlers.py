"""Hooks on each executor's handler, and on Magentic's reset."""

import asyncio
from functools import partial
from sys import getrefcount
from typing import Any

from opentelemetry.trace import Span

from holdover.engine import resets
from holdover.engine.runs import Step
from holdover.events import Replanned, Root, StepEntered, StepLeft
from holdover.framework import graphs
from holdover.framework.awaiting import stepping
from holdover.framework.watching import Here, Watched, Wiring, Wrapped, current
from holdover.health import guarded
from holdover.state import code

_RESET_SIGNAL = "MagenticResetSignal"


def find_handler(wiring: Wiring, wrapped: Wrapped, executor: Any, args: Any, kwargs: Any) -> Any:
    handler = wrapped(*args, **kwargs)
    here = current.get()
    if here and here.step is None and (view := here.watched.run.views.by_root.get(id(executor))):
        return partial(handle, here.watched, executor, view.path, handler)
    return handler


async def handle(watched: Watched, executor: object, name: str, handler: Wrapped, message: Any, context: Any) -> Any:
    entered = _enter(watched, executor, name)
    if entered is None:
        return await handler(message, context)
    step, span = entered
    here = Here(watched, step)
    references = getrefcount(here)
    try:
        watched.enforce()
        return await stepping(here, handler(message, context))
    except GeneratorExit:  # it may be the collector's doing, in the midst of anything
        watched.wiring.dropped.append((watched, step, span))
        here.step = None
        raise
    finally:
        if here.step:
            # A task or a thread that the handler started has a copy of its context, and so a reference to `here`.
            _leave(watched, step, span, type(message), context, getrefcount(here) > references)
            watched.deliver()


@guarded
def _enter(watched: Watched, executor: object, name: str) -> tuple[Step, Span | None]:
    span = watched.span.for_step(name)
    step = watched.wiring.engine.step_entered(watched.run, StepEntered(name, (executor,), span is not None))
    if watched.run.info.contract:
        watched.wiring.handlers[step] = asyncio.current_task()
    return step, span


@guarded
def _leave(watched: Watched, step: Step, span: Span | None, message_type: type, context: Any, lingers: bool) -> None:
    event = StepLeft(None, lingers, watched.run.plans is not None and code.class_name(message_type) == _RESET_SIGNAL)
    try:
        if context._state._pending:
            event.also_wrote = Root(context._state, f"{graphs.RUNNER}.state")
    finally:
        watched.leave(step, event, span)


def reset_and_replan(wiring: Wiring, wrapped: Wrapped, orchestrator: Any, args: Any, kwargs: Any) -> Any:
    if (here := current.get()) and here.watched.run.plans:
        _replanned(here.watched)
    return wrapped(*args, **kwargs)


@guarded
def _replanned(watched: Watched) -> None:
    run = watched.run
    participants = [view.root() for view in run.views.all if run.plans and view.path in run.plans.participants]
    resets.replanned(watched.wiring.engine, run, Replanned([each for each in participants if not _handles_reset(each)]))


def _handles_reset(executor: Any) -> bool:
    accepted = [kind for each in executor._handlers for kind in getattr(each, "__args__", (each,))]
    return any(getattr(kind, "__name__", "") in (_RESET_SIGNAL, "object", "Any") for kind in accepted)

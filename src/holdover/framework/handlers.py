"""Hooks on each executor's handler, and on Magentic's reset."""

import asyncio
from functools import partial
from typing import Any

from holdover.detect import failed_reset
from holdover.detect.runs import Run, View, Visit
from holdover.framework.awaiting import visiting
from holdover.framework.observer import Observer, Wrapped, current, current_run
from holdover.health import guarded
from holdover.state import code


def find_handler(observer: Observer, wrapped: Wrapped, executor: Any, args: Any, kwargs: Any) -> Any:
    handler = wrapped(*args, **kwargs)
    run = current.get()
    if type(run) is Run and (view := run.views.get(id(executor))):
        return partial(_handle, observer, run, view, handler)
    return handler


async def _handle(observer: Observer, run: Run, view: View, handler: Wrapped, message: Any, context: Any) -> Any:
    visit = observer.enter(run, view.path, (view,), True)
    if visit is None:
        return await handler(message, context)
    if run.contract:
        visit.task = asyncio.current_task()
    try:
        if run.outbox or run.blocked:
            observer.deliver(run)
        return await visiting(observer, visit, handler(message, context))
    finally:
        _leave(observer, visit, type(message), context)
        visit.task = None
        if run.owns_span:
            observer.outputs.end_own(visit.span)
        if run.outbox:
            observer.outputs.deliver(run)


@guarded
def _leave(observer: Observer, visit: Visit, message_type: type, context: Any) -> None:
    run = visit.run
    try:
        if run.runner and context._state._pending:
            observer.sight.look_at_state(visit, context._state, run.runner)
    finally:
        observer.left(visit)
    if run.plans and code.class_name(message_type) == "MagenticResetSignal":
        _check_reset(observer, run, visit.views[0])


def _check_reset(observer: Observer, run: Run, view: View) -> None:
    assert run.plans
    if any(place.holder.marks for place in view.snapshot.places):
        observer.sight.look(run, view)  # for the values of what is marked
    failed_reset.check_participant(run, run.plans, view)
    observer.sight.settle(run, view, check=False)


def reset_and_replan(observer: Observer, wrapped: Wrapped, orchestrator: Any, args: Any, kwargs: Any) -> Any:
    if (run := current_run()) and run.plans:
        _replanned(observer, run)
    return wrapped(*args, **kwargs)


@guarded
def _replanned(observer: Observer, run: Run) -> None:
    assert run.plans
    failed_reset.replanned(run, run.plans)
    for view in run.views.values():
        # The others are checked when their handler of the signal returns, in the next superstep.
        if view.path in run.plans.participants and not _handles_reset(view.root()):
            _check_reset(observer, run, view)


def _handles_reset(executor: Any) -> bool:
    accepted = [kind for each in executor._handlers for kind in getattr(each, "__args__", (each,))]
    return any(getattr(kind, "__name__", "") in ("MagenticResetSignal", "object", "Any") for kind in accepted)

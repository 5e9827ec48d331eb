"""Hooks on a workflow's run, graph or functional."""

import asyncio
import weakref
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from opentelemetry import trace

from holdover.engine import resets
from holdover.errors import LeakError
from holdover.events import Call, Restored, Root, RunStarted, StepLeft
from holdover.framework import callers, graphs, outgoing, renewal
from holdover.framework.awaiting import in_place_of, stepping
from holdover.framework.holding_back import HeldBack
from holdover.framework.watching import Here, Watched, Wiring, Wrapped, current, live_here, new_run, outcome_of
from holdover.health import guarded
from holdover.records import Outcome
from holdover.state.nodes import Pins

_ENDINGS: dict[str, Outcome] = {"IDLE": "completed", "IDLE_WITH_PENDING_REQUESTS": "waiting", "FAILED": "failed"}
_FOR_THE_CALLER = ("output", "intermediate", "data", "request_info")
_MOST_SLICES = 80


def run_core(wiring: Wiring, wrapped: Wrapped, workflow: Any, args: Any, kwargs: Any) -> Any:
    events = wrapped(*args, **kwargs)
    message = args[0] if args else kwargs.get("message")
    call = _call(wiring, message, kwargs.get("responses"), kwargs)
    if call is None:
        return events
    if type(message) in (str, dict) and graphs.is_declarative(workflow):
        call.wipes = f"{graphs.RUNNER}.state._declarative_workflow_state"
    watched = _Events(wiring, workflow, events, call)
    return HeldBack(watched, watched.doubt) if kwargs.get("streaming") and _blocks(wiring, workflow) else watched


@guarded
def _call(wiring: Wiring, message: object, responses: Mapping[str, Any] | None, kwargs: Any) -> Call:
    given = [message, *responses.values()] if responses else message
    call = callers.call_of(wiring, callers.caller(wiring.engine.settings), given, kwargs)
    call.resumes, call.answers = call.resumes or responses is not None, tuple(responses or ())
    return call


@guarded
def _blocks(wiring: Wiring, workflow: Any) -> bool:
    return bool(wiring.engine.settings.workflow) and outgoing.blocks(wiring, graphs.name_of(workflow))


@guarded
def _new_run(
    wiring: Wiring, workflow: Any, call: Call, pins: Pins, around: Here | None
) -> tuple[Watched, RunStarted] | None:
    executors, name = getattr(workflow, "executors", None), partial(graphs.name_of, workflow)
    if not executors:
        event = RunStarted(workflow, "functional", name, call, [Root(workflow, name())])
        return new_run(wiring, event, pins, around), event
    if call.answers and call.checkpoint is None:
        pending = getattr(workflow._runner.context, "_pending_request_info_events", call.answers)
        if not all(request in pending for request in call.answers):
            return None  # the framework is about to refuse it, and no handler will run
    roots = [*map(Root, executors.values(), executors), Root(workflow._runner, graphs.RUNNER, unattended=True)]
    event = RunStarted(workflow, "workflow", name, call, roots, None, partial(graphs.draw, weakref.ref(workflow)))
    start = executors[workflow.start_executor_id]
    if hasattr(type(start), "_reset_and_replan"):
        event.participants = frozenset(start._participant_registry.participants)
    return new_run(wiring, event, pins, around), event


async def _start(watched: Watched, event: RunStarted) -> None:
    """Reads the run's state, resets it if the contract says so, and checks it."""
    wiring, run, call = watched.wiring, watched.run, event.call
    restores = call.checkpoint is not None
    renews = run.info.contract and run.info.contract.reset == "before-task" and (restores or not call.resumes)
    watched.start(event, wait=bool(restores or renews or wiring.resetting))
    for _ in range(_MOST_SLICES):  # a write can only be found in what was read before it
        if not run.views.unread:
            break
        await asyncio.sleep(0)
        guarded(wiring.engine.read_on)(run)
    if wiring.resetting:
        await renewal.wait_for_resets(watched)
    if renews:
        await renewal.before_task(watched, event.subject, admit=not restores)
    if restores and event.form == "functional":  # a graph's restore has a hook of its own
        guarded(resets.restored)(wiring.engine, run, Restored())
    elif run.start is None and not restores:
        guarded(wiring.engine.admit)(run)
    watched.enforce()


class _Events:
    """A run's events, passed on as they are.

    It is no generator, so the event loop finalizes the framework's own exactly as it would without
    holdover. It never refers to the stream around it, whose lifetime is the workflow's run lock.
    """

    __slots__ = ("_around", "_call", "_doubt", "_events", "_here", "_pins", "_wiring", "_workflow")

    def __init__(self, wiring: Wiring, workflow: Any, events: Any, call: Call) -> None:
        self._wiring, self._workflow, self._events, self._pins = wiring, workflow, events, Pins()
        self._call: Call | None = call
        self._around = live_here()
        self._here: Here | None = None
        self._doubt = 0

    def __aiter__(self) -> "_Events":
        return self

    def doubt(self) -> int:
        return self._doubt

    async def __anext__(self) -> Any:
        outer = await self._begin(self._call) if self._call else None
        here = self._here
        if here is None:
            return await self._events.__anext__()
        watched, token = here.watched, current.set(here)
        try:
            event = await self._events.__anext__()
        except GeneratorExit:  # the collector is closing this, in whatever context it is in
            raise
        except BaseException as error:
            current.reset(token)
            watched.end(outcome_of(error))
            raise
        current.reset(token)
        if outer is not None:
            if watched.span.span is None:  # releases before 1.20 leave the run's span current
                watched.span.attach(trace.get_current_span(), outer)
            watched.deliver()
        if event.type in _FOR_THE_CALLER or self._doubt or event.type == "status":
            try:
                await self._passing(watched, event)
            except (LeakError, asyncio.CancelledError) as error:
                watched.end(outcome_of(error))
                await self._events.aclose()
                raise
        return event

    async def _passing(self, watched: Watched, event: Any) -> None:
        run = watched.run
        if event.type == "request_info":
            guarded(self._wiring.engine.instances.requested)(run.info, event.request_id)
        if run.info.contract or not (run.parent and run.parent.recorded):  # else the run around it is the caller
            if event.type in _FOR_THE_CALLER:
                self._doubt = await outgoing.sending_with_store(watched, event.data, event.executor_id)
            else:
                self._doubt = outgoing.stream_ended(watched)
        if event.type == "status" and (outcome := _ENDINGS.get(event.state)):
            watched.end(outcome)  # now, while the span is still open

    async def _begin(self, call: Call) -> trace.Span:
        wiring, workflow, self._call = self._wiring, self._workflow, None
        wiring.end_dropped()
        around, self._around = live_here() or self._around, None
        if made := _new_run(
            wiring, workflow, call, self._pins, None if around and around.watched.run.outcome else around
        ):
            self._here = Here(made[0])
            try:
                await _start(*made)
            except BaseException as error:
                _unlock(workflow)
                made[0].end(outcome_of(error))
                await self._events.aclose()
                raise
        return trace.get_current_span()

    async def aclose(self) -> None:
        self._call = None
        try:
            await self._events.aclose()
        finally:
            if self._here:
                self._here.watched.end("dropped")

    def __del__(self) -> None:
        if self._here is not None and self._here.watched.run.outcome is None:
            self._wiring.dropped.append((self._here.watched, None, None))


def _unlock(workflow: Any) -> None:
    """The framework frees its run lock at the end of a generator that now will never start."""
    for name, free in (("_active_run", None), ("_is_running", False)):
        if name in vars(workflow):
            setattr(workflow, name, free)


def cancel_requests(wiring: Wiring, wrapped: Wrapped, workflow: Any, args: Any, kwargs: Any) -> Any:
    """Cancelling requests resumes the task that made them, without going through `run`."""
    work = wrapped(*args, **kwargs)
    ids = args[0] if args else kwargs.get("request_ids")
    call = _call(wiring, None, dict.fromkeys(ids if type(ids) in (list, tuple, set) else ()), kwargs)

    async def watch(work: Any) -> Any:
        pins = Pins()
        made = call and _new_run(wiring, workflow, call, pins, live_here())
        if not made:
            return await work
        watched = made[0]
        token = current.set(Here(watched))
        try:
            await _start(*made)
            result = await work
        except BaseException as error:
            watched.end(outcome_of(error))
            raise
        finally:
            with suppress(ValueError):
                current.reset(token)
        watched.end(_ENDINGS.get(workflow.status, "completed"))
        return result

    return in_place_of(work, watch)


def run_span(wiring: Wiring, wrapped: Wrapped, _: Any, args: Any, kwargs: Any) -> Any:
    span = wrapped(*args, **kwargs)
    here = current.get()
    if here and here.step is None and here.watched.span.span is None:
        here.watched.span.attach(span, trace.get_current_span())
    return span


async def functional_body(wiring: Wiring, wrapped: Wrapped, workflow: Any, args: Any, kwargs: Any) -> Any:
    here = current.get()
    view = here and here.watched.run.views.by_root.get(id(workflow))
    step = here.watched.enter(view.path, (workflow,)) if here and view else None
    if here is None or step is None:
        return await wrapped(*args, **kwargs)
    step.looks_left = 0  # the function runs in a task of its own
    try:
        here.watched.enforce()
        return await stepping(Here(here.watched, step), wrapped(*args, **kwargs))
    finally:
        here.watched.leave(step, StepLeft())

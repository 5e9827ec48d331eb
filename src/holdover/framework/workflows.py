"""Hooks on a workflow's run, graph or functional."""

import asyncio
import weakref
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from opentelemetry import trace

from holdover.detect.runs import Call, Plans, Run, Visit
from holdover.framework import graphs, messages, renewal, sites
from holdover.framework.awaiting import in_place_of, visiting
from holdover.framework.observer import Observer, Wrapped, current, current_run, live_parent, outcome_of, sent_along
from holdover.health import guarded
from holdover.records import Outcome

_ENDINGS: dict[str, Outcome] = {"IDLE": "completed", "IDLE_WITH_PENDING_REQUESTS": "waiting", "FAILED": "failed"}

_MOST_SLICES = 20


def run_core(observer: Observer, wrapped: Wrapped, workflow: Any, args: Any, kwargs: Any) -> Any:
    events = wrapped(*args, **kwargs)
    call = _call(observer, args[0] if args else kwargs.get("message"), kwargs.get("responses"), kwargs)
    return _Events(observer, workflow, events, call) if call else events


@guarded
def _call(observer: Observer, message: object, responses: Mapping[str, Any] | None, kwargs: Any) -> Call:
    checkpoint = kwargs.get("checkpoint_id")
    call = Call(
        sites.caller(),
        texts=messages.texts_in(message) if not responses else messages.texts_in([message, *responses.values()]),
        resumes=responses is not None or checkpoint is not None,
        answers=tuple(responses or ()),
        checkpoint=None if checkpoint is None else str(checkpoint),
    )
    call.settings = sent_along(kwargs)
    return observer.add_scope(call)


@guarded
def _begin(observer: Observer, workflow: Any, call: Call, parent: Run | Visit | None) -> Run | None:
    executors = getattr(workflow, "executors", None)
    if executors and call.answers and call.checkpoint is None and not _is_waiting_for(workflow, call.answers):
        return None  # the framework is about to refuse it, and no handler will run
    name = partial(graphs.name_of, workflow) if executors else lambda: workflow.name
    instance = observer.watcher.instance(workflow, "workflow" if executors else "functional", name)
    run = observer.begin(instance, call, parent)
    try:
        _open_views(observer, run, workflow, executors)
    except Exception:
        observer.sight.live.pop(run)
        run.lease.release()
        raise
    return run


def _is_waiting_for(workflow: Any, requests: tuple[str, ...]) -> bool:
    pending = getattr(workflow._runner.context, "_pending_request_info_events", requests)
    return all(request in pending for request in requests)


def _open_views(observer: Observer, run: Run, workflow: Any, executors: dict[str, Any] | None) -> None:
    sight = observer.sight
    if not executors:
        sight.open(run, workflow, run.instance.name)
        if run.checkpoint:
            observer.watcher.restored(run)
        return
    run.instance.draw = partial(graphs.draw, weakref.ref(workflow))
    for name, executor in executors.items():
        sight.open(run, executor, name)
    run.runner = sight.open(run, workflow._runner, graphs.RUNNER, unattended=True)
    start = executors[workflow.start_executor_id]
    if run.plans is None and hasattr(type(start), "_reset_and_replan"):
        run.plans = Plans(frozenset(start._participant_registry.participants))


class _Events:
    """A run's events, passed on as they are.

    It is no generator, so the event loop finalizes the framework's own exactly as it would without
    holdover. It never refers to the stream around it, whose lifetime is the workflow's run lock.
    """

    __slots__ = ("_call", "_events", "_observer", "_parent", "_pins", "_run", "_workflow")

    def __init__(self, observer: Observer, workflow: Any, events: Any, call: Call) -> None:
        self._observer, self._workflow, self._events = observer, workflow, events
        self._call: Call | None = call
        self._pins = call.pins
        self._parent = live_parent()
        self._run: Run | None = None

    def __aiter__(self) -> "_Events":
        return self

    async def __anext__(self) -> Any:
        outer = await self._start(self._call) if self._call else None
        run = self._run
        if run is None:
            return await self._events.__anext__()
        token = current.set(run)
        try:
            event = await self._events.__anext__()
        except GeneratorExit:  # the collector is closing this, in whatever context it is in
            raise
        except BaseException as error:
            current.reset(token)
            if run.outcome is None:
                self._observer.end(run, outcome_of(error))
            raise
        current.reset(token)
        if outer is not None:
            if run.span is None:  # releases before 1.20 leave the run's span current
                self._observer.outputs.attach(run, trace.get_current_span(), outer)
            if run.outbox:
                self._observer.outputs.deliver(run)
        if event.type == "status":
            if outcome := _ENDINGS.get(event.state):
                self._observer.end(run, outcome)  # now, while the span is still open
        elif event.type == "request_info":
            _note_request(self._observer, run, event)
        return event

    async def _start(self, call: Call) -> trace.Span:
        observer, workflow, self._call = self._observer, self._workflow, None
        observer.end_dropped()
        parent, self._parent = live_parent() or self._parent, None
        parent_run = parent.run if isinstance(parent, Visit) else parent
        run = self._run = _begin(observer, workflow, call, None if parent_run and parent_run.outcome else parent)
        if run is not None:
            try:
                await _prepare(observer, run, call)
                observer.deliver(run)
            except BaseException as error:
                _unlock(workflow)
                observer.end(run, outcome_of(error))
                await self._events.aclose()
                raise
        return trace.get_current_span()

    async def aclose(self) -> None:
        self._call = None
        try:
            await self._events.aclose()
        finally:
            if self._run:
                self._observer.end(self._run, "dropped")

    def __del__(self) -> None:
        if self._run is not None and self._run.outcome is None:
            self._observer.dropped.append((self._run, None))


async def _prepare(observer: Observer, run: Run, call: Call) -> None:
    restores = call.checkpoint is not None and run.runner is not None
    for _ in range(_MOST_SLICES):
        if "unread" not in run.unchecked:
            break
        await asyncio.sleep(0)
        _read_on(observer, run)
    if run.contract and run.contract.reset == "before-task" and (restores or not call.resumes):
        await renewal.before_task(observer, run)
    # After a restore, which replaces much of the state, the restore's hook does this.
    if restores:
        _wait_for_restore(run)
    else:
        observer.started(run)


@guarded
def _wait_for_restore(run: Run) -> None:
    for view in run.views.values():
        view.snapshot.forget_values()


@guarded
def _read_on(observer: Observer, run: Run) -> None:
    """A write can only be found in what was read before it, so a huge collection is read in slices first."""
    del run.unchecked["unread"]
    for view in run.views.values():
        if "unread" in view.snapshot.unchecked:
            observer.sight.look(run, view)


def _unlock(workflow: Any) -> None:
    """The framework frees its run lock at the end of a generator that now will never start."""
    for name, free in (("_active_run", None), ("_is_running", False)):
        if name in vars(workflow):
            setattr(workflow, name, free)


@guarded
def _note_request(observer: Observer, run: Run, event: Any) -> None:
    observer.watcher.requested(run, event.request_id)


def cancel_requests(observer: Observer, wrapped: Wrapped, workflow: Any, args: Any, kwargs: Any) -> Any:
    """Cancelling requests resumes the task that made them, without going through `run`."""
    work = wrapped(*args, **kwargs)
    ids = args[0] if args else kwargs.get("request_ids")
    call = _call(observer, None, dict.fromkeys(ids if type(ids) in (list, tuple, set) else ()), kwargs)

    async def watch(work: Any) -> Any:
        run = call and _begin(observer, workflow, call, live_parent())
        if not call or not run:
            return await work
        token = current.set(run)
        try:
            await _prepare(observer, run, call)
            result = await work
        except BaseException as error:
            observer.end(run, outcome_of(error))
            raise
        finally:
            with suppress(ValueError):
                current.reset(token)
        observer.end(run, _ENDINGS.get(workflow.status, "completed"))
        return result

    return in_place_of(work, watch)


def run_span(observer: Observer, wrapped: Wrapped, _: Any, args: Any, kwargs: Any) -> Any:
    span = wrapped(*args, **kwargs)
    run = current.get()
    if isinstance(run, Run) and run.span is None:
        observer.outputs.attach(run, span, trace.get_current_span())
    return span


async def functional_body(observer: Observer, wrapped: Wrapped, workflow: Any, args: Any, kwargs: Any) -> Any:
    run = current_run()
    view = run and run.views.get(id(workflow))
    visit = observer.enter(run, view.path, (view,), False) if run and view else None
    if visit is None:
        return await wrapped(*args, **kwargs)
    visit.steps_left = 0  # the function runs in a task of its own
    try:
        observer.deliver(visit.run)
        return await visiting(observer, visit, wrapped(*args, **kwargs))
    finally:
        observer.leave(visit)

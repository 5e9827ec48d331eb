"""reset = "before-task": makes a used workflow serve a new task as a fresh one would."""

import asyncio
import inspect
import weakref
from collections.abc import Callable
from typing import Any

from holdover import health
from holdover.detect import failed_reset
from holdover.detect.runs import Run, View
from holdover.detect.tasks import Stamp
from holdover.framework import graphs, layout
from holdover.framework.observer import Observer
from holdover.health import guarded
from holdover.state.holders import Holder, holder_of

_FRESH: dict[str, dict[str, Callable[[], object]]] = {
    "AgentExecutor": {
        **dict.fromkeys(
            ("_cache", "_full_conversation", "_pending_responses_to_agent", "_pending_request_order"), list
        ),
        "_pending_agent_requests": dict,
    },
    "HandoffAgentExecutor": {"_autonomous_mode_turns": int},
    "BaseGroupChatOrchestrator": {"_full_conversation": list, "_round_index": int},
    "AgentBasedGroupChatOrchestrator": {"_cache": list},
    "MagenticOrchestrator": {
        **dict.fromkeys(("_magentic_context", "_task_ledger", "_progress_ledger"), type(None)),
        "_terminated": bool,
    },
    "StandardMagenticManager": {"task_ledger": type(None)},
    "FunctionTool": {"invocation_count": int, "invocation_exception_count": int},
    "FunctionalWorkflow": {"_last_pending_request_ids": set},
}
_TURNS_FOR_A_DROPPED_RUN = 50
_SECONDS_FOR_A_HANDLER_TO_STOP = 5

# What each executor's session held before its first run, such as a seeded history.
_seeds: dict[int, dict[str, Any]] = {}


async def before_task(observer: Observer, run: Run) -> None:
    if run.previous and run.previous.cut_short:
        await _stop_stragglers(observer, run)
    plan = _renew(observer, run)
    if not plan:
        return
    views, resettable, discarded = plan
    for path, executor in resettable:
        try:
            result = executor.reset()
            if inspect.isawaitable(result):
                await result
        except Exception as error:
            health.warn_once(f"reset() of {path} in workflow {run.instance.name} raised {health.describe(error)}")
    _prove(observer, run, views, discarded)


async def _stop_stragglers(observer: Observer, run: Run) -> None:
    """Handlers of a run that was given up, or failed, may still be going, and would write after the reset."""
    for _ in range(_TURNS_FOR_A_DROPPED_RUN):  # the event loop has yet to start or cancel some
        await asyncio.sleep(0)
    loop = asyncio.get_running_loop()
    visits = guarded(observer.sight.stragglers)(run.instance) or ()
    tasks = {visit.task for visit in visits if visit.task and visit.task.get_loop() is loop}
    for task in tasks:
        if not task.cancelling():
            task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=_SECONDS_FOR_A_HANDLER_TO_STOP)


@guarded
def _renew(observer: Observer, run: Run) -> tuple[list[View], list[tuple[str, Any]], int] | None:
    """Renews the framework's part of each view that another task has used and no live run is using."""
    if run.previous and run.previous.cut_short:
        for view in run.views.values():
            observer.sight.look(run, view)
    parts = {view: _parts(view) for view in run.views.values()}
    for _, part in (each for found in parts.values() for each in found):
        _keep_seed(part)
    used = [view for view in parts if _is_used(run, view)]
    if not used:
        return None
    views = [view for view in used if not _is_busy(observer, run, view)]
    waiting = {last for view in views if (last := view.snapshot.places[0].holder.last) and last.state == "waiting"}
    resettable: dict[int, tuple[str, Any]] = {}
    discarded = 0
    for view in views:
        for path, part in parts[view]:
            kinds = layout.kinds_of(type(part))
            if "FunctionTool" in kinds and (not part.max_invocations or _others_use(observer, run, holder_of(part))):
                continue
            discarded += _renew_part(part, kinds)
            if "Executor" in kinds and callable(getattr(type(part), "reset", None)):
                resettable[id(part)] = (path, part)
    if discarded := max(discarded, len(waiting)):
        health.logger.warning(
            "holdover: resetting workflow %s for run %s discarded the state of a task that was waiting for an answer",
            run.instance.name,
            run.stamp.run,
        )
    if run.reused and run.previous and run.previous.task.conversation:
        health.warn_once(
            f"workflow {run.instance.name} is reset between named conversations, so one that "
            "goes on after another has run has lost its earlier turns: build a workflow for each conversation"
        )
    for stamp in waiting:
        stamp.state = "ended"
    return used, list(resettable.values()), discarded


@guarded
def _prove(observer: Observer, run: Run, views: list[View], discarded: int) -> None:
    for view in run.views.values():
        observer.sight.look(run, view, None, lambda change: None)
    running = [visit.executor for visit in observer.sight.stragglers(run.instance)]
    failed_reset.prove_before_task(run, views, discarded, running)


def _parts(view: View) -> list[tuple[str, Any]]:
    """The objects that the root holds. What its code merely names, such as a global, is not its to reset."""
    places = [place for place in view.snapshot.places if place.route in ("own", "shared") and place.holder.ref]
    return [(place.path, part) for place in places if (part := place.holder.ref()) is not None]  # type: ignore[misc]


def _is_other(run: Run, stamp: Stamp | None) -> bool:
    return stamp is not None and not run.task.includes(stamp.task) and not run.permits(stamp.task)


def _is_used(run: Run, view: View) -> bool:
    for place in view.snapshot.places:
        part = place.holder.ref and place.holder.ref()
        is_executor = place is view.snapshot.places[0] or "Executor" in layout.kinds_of(type(part))
        if is_executor and _is_other(run, place.holder.last):
            return True
        # What another task wrote to shared equipment is no reason to wipe a conversation that goes on.
        if any(_is_other(run, mark.writer) for mark in (place.holder.marks or {}).values()) and (
            is_executor or not place.program or run.previous is None or run.reused
        ):
            return True
    return False


def _others_use(observer: Observer, run: Run, holder: Holder) -> bool:
    runs = {*observer.sight.live, *(visit.run for visit in observer.sight.blame.visits)}
    return any(
        view.place_of(holder)
        for other in runs
        if other.task is not run.task and not run.task.includes(other.task)
        for view in other.views.values()
    )


def _is_busy(observer: Observer, run: Run, view: View) -> bool:
    """Whether another live run uses one of its executors, or has written to something in it."""
    for place in view.snapshot.places:
        holder = place.holder
        if any(mark.writer.state == "live" and _is_other(run, mark.writer) for mark in (holder.marks or {}).values()):
            return True
        part = holder.ref and holder.ref()
        # An executor that has served only this workflow is under its run lock.
        only_here = place.route == "own" and holder.facts in (None, run.instance.id)
        if not only_here and "Executor" in layout.kinds_of(type(part)) and _others_use(observer, run, holder):
            return True
    return False


def _keep_seed(part: Any) -> None:
    session = vars(part).get("_session") if holder_of(part).last is None and layout.kinds_of(type(part)) else None
    if session is not None and getattr(session, "state", None) and id(part) not in _seeds:
        _seeds[id(part)] = _copied(session.state)
        weakref.finalize(part, _seeds.pop, id(part), None).atexit = False


def _copied(value: Any) -> Any:
    """New dicts and lists around the same items, which may be things that cannot be copied."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if type(value) is list else value


def _renew_part(part: Any, kinds: dict[str, type]) -> int:
    """Returns how many unanswered requests it discarded."""
    if not kinds:
        return 0
    found = vars(part)
    for kind in kinds:
        found.update({name: fresh() for name, fresh in _FRESH.get(kind, {}).items() if name in found})
    has_turns = not kinds.keys().isdisjoint(
        ("AgentExecutor", "AgentBasedGroupChatOrchestrator", "StandardMagenticManager")
    )
    if has_turns and "_session" in found:
        part._session = part._agent.create_session()  # a new one: the old may be the application's own
        part._session.state.update(_copied(_seeds.get(id(part), {})))
    if "Workflow" in kinds:
        _make_idle(part)
    return _renew_runner(part) if "_edge_runners" in found else 0


def _renew_runner(runner: Any) -> int:
    context = runner._ctx
    discarded = len(context._pending_request_info_events)
    runner._state.clear()
    runner._previous_checkpoint_id = None
    for edge in runner._edge_runners:
        vars(edge).get("_buffer", {}).clear()
    context._messages.clear()
    context._pending_request_info_events.clear()
    context._event_queue = None
    return discarded


def _make_idle(workflow: Any) -> None:
    workflow._status = type(workflow._status).IDLE


def admit_new_task(observer: Observer, front: Run, workflow: Any) -> None:
    """An agent refuses new input while its workflow has failed or waits; under the contract a new task may start."""
    if "executors" not in vars(workflow):
        return
    contract = front.settings.workflow.get(graphs.name_of(workflow))
    last = observer.watcher.last_run_of(workflow)
    if contract and contract.reset == "before-task" and last and last.state != "live" and _is_other(front, last):
        _make_idle(workflow)

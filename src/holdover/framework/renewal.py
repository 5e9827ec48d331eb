"""reset = "before-task": makes a used workflow serve a new task as a fresh one would."""

import asyncio
import inspect
import weakref
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from holdover import health
from holdover.engine import resets
from holdover.engine.resets import ResetPlan
from holdover.framework import schema
from holdover.framework.watching import Watched
from holdover.health import guarded
from holdover.state import code

_TURNS_FOR_A_DROPPED_RUN = 50
_SECONDS_FOR_A_HANDLER_TO_STOP = 5

# What each executor's session held before its first run, such as a seeded history.
_seeds: dict[int, dict[str, Any]] = {}
_own_reset: ContextVar[Future[None] | None] = ContextVar("holdover.reset", default=None)


async def wait_for_resets(watched: Watched) -> None:
    """Another run's `reset()` would wipe what this one writes meanwhile."""
    while under_way := _resets_under_way(watched):
        await asyncio.shield(asyncio.wrap_future(under_way[0]))


@guarded
def _resets_under_way(watched: Watched) -> list[Future[None]]:
    resetting = watched.wiring.resetting
    found = (resetting.get(place.node.address) for view in watched.run.views.all for place in view.snapshot.places)
    return [each for each in found if each and not each.done() and each is not _own_reset.get()]


async def before_task(watched: Watched, workflow: object, *, admit: bool) -> bool:
    """Returns whether there was anything to reset. With `admit`, the run has then been checked and let in."""
    wiring, run = watched.wiring, watched.run
    guarded(resets.refuse_if_waiting)(wiring.engine, run, workflow)
    watched.enforce()
    if run.info.cut_short:
        await _stop_stragglers(watched)
    done = Future[None]()
    token = _own_reset.set(done)
    try:
        plan, resettable = _renew(watched, done) or (None, [])
        watched.enforce()
        for path, executor in resettable:
            await _call_reset(executor, f"{path} in workflow {run.info.instance.name}")
    finally:
        for address in [address for address, each in wiring.resetting.copy().items() if each is done]:
            del wiring.resetting[address]
        done.set_result(None)
        with suppress(ValueError):  # the collector is closing this, in whatever context it is in
            _own_reset.reset(token)
    if not (plan and plan.views):
        return False
    if run.info.reused and run.info.previous and run.info.previous.task.conversation:
        health.warn_once(
            f"workflow {run.info.instance.name} is reset between named conversations, so one that "
            "goes on after another has run has lost its earlier turns: build a workflow for each conversation"
        )
    guarded(resets.reset_done)(wiring.engine, run, plan, admit=admit)
    return True


async def _call_reset(executor: Any, name: str) -> None:
    try:
        result = executor.reset()
        if inspect.isawaitable(result):
            await result
    except Exception as error:
        health.raise_if_from_signal(error)
        health.warn_once(f"reset() of {name} raised {health.describe(error)}")


async def _stop_stragglers(watched: Watched) -> None:
    """Handlers of a run that was given up, or failed, may still be going, and would write after the reset."""
    for _ in range(_TURNS_FOR_A_DROPPED_RUN):  # the event loop has yet to start or cancel some
        await asyncio.sleep(0)
    loop, wiring = asyncio.get_running_loop(), watched.wiring
    steps = guarded(wiring.engine.stragglers)(watched.run.info.instance) or ()
    tasks = {task for step in steps if (task := wiring.handlers.get(step)) and task.get_loop() is loop}
    for task in tasks:
        if not task.cancelling():
            task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=_SECONDS_FOR_A_HANDLER_TO_STOP)


@guarded
def _renew(watched: Watched, done: Future[None]) -> tuple[ResetPlan, list[tuple[str, Any]]]:
    """Renews the framework's fields, and returns the executors whose own `reset()` is to be called."""
    engine, resettable = watched.wiring.engine, dict[int, tuple[str, Any]]()
    with engine.lock:
        plan = resets.plan_reset(engine, watched.run)
        for part in plan.unused:
            _keep_seed(part)
        for path, part in () if watched.run.verdict.blocked else plan.parts:
            kinds = schema.kinds_of(type(part))
            if "FunctionTool" not in kinds or vars(part).get("max_invocations"):
                _renew_part(part)
            reset = getattr(type(part), "reset", None) if "Executor" in kinds else None
            body = getattr(reset, "__code__", None)
            # It could clear something shared that a live run has written to.
            if callable(reset) and not (body and plan.contested & code.names(body).used):
                resettable[id(part)], watched.wiring.resetting[id(part)] = (path, part), done
    return plan, list(resettable.values())


def _renew_part(part: object) -> None:
    for row in schema.rows_of(type(part)):
        if row.name not in vars(part):
            continue
        if row.fresh:
            vars(part)[row.name] = row.fresh(part)
        if row.fresh and row.name == "_session":
            vars(part)[row.name].state.update(_copied(_seeds.get(id(part), {})))
        value = vars(part)[row.name]
        for held in (value if type(value) is list else [value]) if row.holds else ():
            _renew_part(held)


def _keep_seed(part: object) -> None:
    session = vars(part).get("_session") if schema.rows_of(type(part)) else None
    if session is not None and getattr(session, "state", None) and id(part) not in _seeds:
        _seeds[id(part)] = _copied(session.state)
        weakref.finalize(part, _seeds.pop, id(part), None).atexit = False


def _copied(value: Any) -> Any:
    """New dicts and lists around the same items, which may be things that cannot be copied."""
    if type(value) is dict:
        return {key: _copied(item) for key, item in value.items()}
    return [_copied(item) for item in value] if type(value) is list else value


def admit_new_task(front: Watched, workflow: Any) -> None:
    """An agent refuses new input once its workflow has failed; under the contract a new task may start."""
    contract = front.run.info.contract
    if contract and contract.reset == "before-task":
        last = resets.refuse_if_waiting(front.wiring.engine, front.run, workflow)
        if last and not front.run.verdict.blocked and "_status" in vars(workflow):
            workflow._status = type(workflow._status).IDLE

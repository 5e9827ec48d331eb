"""One call of an agent that is a run of its own, whether it is awaited or streamed."""

import types
import weakref
from collections.abc import Awaitable, Callable
from contextvars import Token
from functools import partial
from sys import getrefcount
from typing import Any

from opentelemetry import trace

from holdover import health
from holdover.events import RunStarted, StepLeft
from holdover.framework import outgoing, renewal
from holdover.framework.awaiting import in_place_of, stepping
from holdover.framework.generators import Pulled
from holdover.framework.holding_back import HeldBack
from holdover.framework.watching import Here, Wiring, current, live_here, new_run, outcome_of
from holdover.health import guarded
from holdover.records import Outcome
from holdover.state.nodes import Pins


def is_stream(result: object) -> bool:
    return hasattr(type(result), "__anext__")


@guarded
def _watch_stream(watch: "AgentRun", stream: Any) -> object:
    """Returns a stream to give the caller in its place, if the contract blocks."""
    if not hasattr(stream, "with_pull_context_manager"):
        return None
    source = getattr(stream, "_stream_source", None)
    watch.unstarted = weakref.ref(source) if type(source) is types.CoroutineType else None
    stream.with_pull_context_manager(lambda: watch)
    stream.with_result_hook(lambda _: watch.end("completed"))
    if not watch.name:
        return None
    stream.with_transform_hook(watch.sending)
    if not outgoing.blocks(watch.wiring, f"agent:{watch.name}"):
        return None
    return type(stream)(HeldBack(stream, lambda: watch.doubt), finalizer=lambda _: stream.get_final_response())


class AgentRun:
    """One top-level call of an agent. As a context manager it goes round each pull of a stream."""

    def __init__(self, wiring: Wiring, event: RunStarted, name: str) -> None:
        self.wiring, self.name = wiring, name  # no name if it only fronts a workflow
        self._event: RunStarted | None = event
        self._roots = event.roots  # or an agent that was made for this call would be gone before the last look
        self._pins = Pins()
        self._here: Here | None = None
        self._token: Token[Here | None] | None = None
        self._outer = trace.get_current_span()
        self.unstarted: weakref.ref[Any] | None = None  # closed if the run is blocked, or it would warn
        self.then: Callable[[Here], object] | None = None  # called once the run has begun, before the agent's work
        self.doubt = 0

    def around(self, result: Any) -> Any:
        """What the caller gets for what the agent returned."""
        if type(result) is types.CoroutineType:
            return in_place_of(result, self.awaiting)
        if type(result) in (types.AsyncGeneratorType, Pulled):
            return Pulled(result, self._pull, partial(self.end, "dropped"))
        held_back = _watch_stream(self, result)
        return result if held_back is None else held_back

    async def _pull(self, pull: Callable[[], Awaitable[Any]]) -> Any:
        try:
            with self:
                update = await pull()
        except StopAsyncIteration:
            self.end("completed")
            raise
        if self.name:
            await self.sending(update)
        return update

    def _start(self) -> None:
        event, self._event = self._event, None
        if event is None:
            return
        then, self.then = self.then, None
        try:
            self.wiring.end_dropped()
            self._begin(event)
            if self._here and then and not self._here.watched.run.verdict.blocked:
                then(self._here)
            if self._here:
                self._here.watched.enforce()
        except BaseException as error:
            if self.unstarted and (work := self.unstarted()):
                work.close()
            self.end(outcome_of(error))
            raise

    @guarded
    def _begin(self, event: RunStarted) -> None:
        workflow = event.fronts
        watched = new_run(self.wiring, event, self._pins, live_here())
        self._here, watched.span.outer = Here(watched), self._outer
        if workflow is not None and not event.call.resumes:
            renewal.admit_new_task(watched, workflow)
        watched.start(event, wait=False)
        if event.roots:
            self._here.step = watched.enter(self.name, tuple(root.obj for root in event.roots))
            contract = watched.run.info.contract
            if contract and contract.reset == "before-task":
                health.warn_once(
                    f'reset = "before-task" does nothing for agent:{self.name}: give each task a session of its own, '
                    'and declare reset = "new-session"'
                )

    async def awaiting(self, work: Any) -> Any:
        self.unstarted = weakref.ref(work)
        try:
            self._start()
            if self._here is None or self._here.step is None:
                with self:
                    result = await work
            else:
                references = getrefcount(self._here)
                result = await stepping(self._here, work)
                self._leave(lingers=getrefcount(self._here) > references)
                if is_stream(result):  # none of it has come yet, and the run ends here
                    self.wiring.engine.policy.could_not_check(self._here.watched.run.verdict, "reply")
                else:
                    await outgoing.sending_with_store(self._here.watched, result, self.name)
        except GeneratorExit:  # it may be the collector's doing, in the midst of anything
            self._drop()
            raise
        except BaseException as error:
            self.end(outcome_of(error))
            raise
        self.end("completed")
        return result

    async def sending(self, update: object) -> None:
        try:
            self.doubt = await outgoing.sending_with_store(self._here.watched, update, self.name) if self._here else 0
        except BaseException as error:
            self.end(outcome_of(error))
            raise

    def __enter__(self) -> None:
        self._start()
        if self._here and (step := self._here.step):
            step.activity.witnessed, step.looks_left = False, 0
        self._token = current.set(self._here or current.get())

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        token, self._token = self._token, None
        try:
            if token:
                current.reset(token)
        except ValueError:  # the collector closes a coroutine in whatever context it is in
            return
        if isinstance(error, StopAsyncIteration) and self._here:
            try:
                outgoing.stream_ended(self._here.watched)
            except BaseException as leak:
                self.end(outcome_of(leak))
                raise
        elif error is not None:
            self.end(outcome_of(error))

    def _leave(self, *, lingers: bool = False) -> None:
        if self._here and (step := self._here.step):
            self._here.step = None
            self._here.watched.leave(step, StepLeft(lingers=lingers))

    def end(self, outcome: Outcome) -> None:
        try:
            self._leave()
        finally:
            if self._here:
                self._here.watched.end(outcome)
            self._roots = []

    def _drop(self) -> None:
        if self._here is not None and self._here.watched.run.outcome is None:
            self.wiring.dropped.append((self._here.watched, self._here.step, None))

    __del__ = _drop

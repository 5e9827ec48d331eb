"""Hooks on an agent's run outside any workflow, and on a workflow that is used as an agent."""

import types
import weakref
from contextvars import ContextVar, Token
from sys import getrefcount
from typing import Any

from opentelemetry import trace

from holdover import health, privacy
from holdover.events import Root, RunStarted, StepLeft
from holdover.framework import callers, credentials, graphs, messages, outgoing, renewal, sites
from holdover.framework.awaiting import in_place_of, stepping
from holdover.framework.holding_back import HeldBack
from holdover.framework.parts import Extras
from holdover.framework.watching import Here, Wiring, Wrapped, current, live_here, new_run, outcome_of
from holdover.health import guarded
from holdover.records import Outcome
from holdover.state.nodes import Pins
from holdover.trackers.instances import names_another

_EXTRAS = ("middleware", "tools", "compaction_strategy")

# An agent's `run` goes through several hooked layers; only the outermost starts a run.
_calling: ContextVar[object] = ContextVar("holdover.calling", default=None)


def run(wiring: Wiring, wrapped: Wrapped, agent: Any, args: Any, kwargs: Any) -> Any:
    watch = None if _calling.get() is agent else _watch(wiring, agent, args, kwargs)
    if watch is None:
        return wrapped(*args, **kwargs)
    token = _calling.set(agent)
    try:
        result = wrapped(*args, **kwargs)
    finally:
        _calling.reset(token)
    if type(result) is types.CoroutineType:
        return in_place_of(result, watch.awaiting)
    held_back = _watch_stream(watch, result)
    return result if held_back is None else held_back


@guarded
def _watch(wiring: Wiring, agent: Any, args: Any, kwargs: Any) -> "_AgentRun | None":
    engine, around = wiring.engine, live_here()
    who = callers.caller(engine.settings)
    # Inside a run it is part of that run, unless it is for another tenant or user.
    if around and (
        who == around.watched.caller or not names_another(engine.instances.named(who), around.watched.run.info.task)
    ):
        return None
    given, session = args[0] if args else kwargs.get("messages"), kwargs.get("session")
    call = callers.call_of(wiring, who, given, kwargs)
    if session is not None:
        call.session, call.service_id = messages.session_id(session), messages.service_id_in(session.service_session_id)
    workflow = getattr(agent, "_workflow", None)
    if workflow is not None:
        call.resumes = call.resumes or messages.answers_a_request(given)
        return _AgentRun(wiring, RunStarted(agent, "agent", lambda: graphs.name_of(workflow), call, []), "")
    name = privacy.without_uuids(agent.name or type(agent).__name__)
    roots = [Root(agent, name), *([] if session is None else [Root(session, f"{name}.session")])]
    if any(kwargs.get(each) is not None for each in _EXTRAS):
        roots.append(Root(Extras(*map(kwargs.get, _EXTRAS)), name))
    return _AgentRun(wiring, RunStarted(agent, "agent", lambda: f"agent:{name}", call, roots), name)


@guarded
def _watch_stream(watch: "_AgentRun", stream: Any) -> object:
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


class _AgentRun:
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
        self.doubt = 0

    def _start(self) -> None:
        event, self._event = self._event, None
        if event is None:
            return
        self.wiring.end_dropped()
        self._begin(event)
        if self._here and self._here.watched.run.verdict.blocked:
            watched = self._here.watched
            self.end("blocked")
            if self.unstarted and (work := self.unstarted()):
                work.close()
            watched.enforce()

    @guarded
    def _begin(self, event: RunStarted) -> None:
        workflow = getattr(event.subject, "_workflow", None)
        if workflow is not None and event.call.resumes:
            event.resumes_in = workflow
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
                outgoing.sending(self._here.watched, result, self.name)
        except BaseException as error:
            self.end(outcome_of(error))
            raise
        self.end("completed")
        return result

    def sending(self, update: object) -> None:
        try:
            self.doubt = outgoing.sending(self._here.watched, update, self.name) if self._here else 0
        except BaseException as error:
            self.end(outcome_of(error))
            raise

    def __enter__(self) -> None:
        try:
            self._start()
        except BaseException as error:
            self.end(outcome_of(error))
            raise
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

    def __del__(self) -> None:
        if self._here is not None and self._here.watched.run.outcome is None:
            self.wiring.dropped.append((self._here.watched, self._here.step))


def session_made(wiring: Wiring, wrapped: Wrapped, session: Any, args: Any, kwargs: Any) -> None:
    wrapped(*args, **kwargs)
    _note_session(wiring, session, named=kwargs.get("session_id") is not None)


@guarded
def _note_session(wiring: Wiring, session: Any, *, named: bool) -> None:
    engine, here, session_id = wiring.engine, current.get(), messages.session_id(session)
    if here is None:
        sites.note_built(engine, session)
    with engine.lock:
        if here:
            here.watched.run.author.give([session_id])
        if not named:
            engine.instances.session_made(session_id)


def agent_made(wiring: Wiring, wrapped: Wrapped, agent: Any, args: Any, kwargs: Any) -> None:
    wrapped(*args, **kwargs)
    if current.get() is None:
        _note_credentials(wiring, agent)


@guarded
def _note_credentials(wiring: Wiring, agent: object) -> None:
    """Those that an agent is built with while nobody is calling are the program's own."""
    who = callers.caller(wiring.engine.settings)
    if not (who.tenant or who.user or who.conversation):
        with wiring.engine.lock:
            for _, value in credentials.of_agent(agent):
                wiring.engine.credentials.owners(value)

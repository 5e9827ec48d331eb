"""Hooks on an agent's run outside any workflow, and on a workflow that is used as an agent."""

import types
import weakref
from contextvars import ContextVar, Token
from typing import Any

from opentelemetry import trace

from holdover import health, privacy
from holdover.detect.runs import Call, Run, SessionFacts, Visit
from holdover.framework import layout, messages, renewal, sites
from holdover.framework.awaiting import in_place_of, visiting
from holdover.framework.observer import Observer, Wrapped, current, current_run, live_parent, outcome_of, sent_along
from holdover.health import guarded
from holdover.records import Outcome
from holdover.state.holders import holder_of

# An agent's `run` goes through several hooked layers; only the outermost starts a run.
_calling: ContextVar[object] = ContextVar("holdover.calling", default=None)


def run(observer: Observer, wrapped: Wrapped, agent: Any, args: Any, kwargs: Any) -> Any:
    parent = current_run()
    # Inside a run it is part of that run, unless it is for another tenant.
    nested = parent is not None and parent.outcome is None
    if (parent and nested and parent.task.tenant is None) or _calling.get() is agent:
        return wrapped(*args, **kwargs)
    if not (watch := _watch(observer, parent if nested else None, agent, args, kwargs)):
        return wrapped(*args, **kwargs)
    token = _calling.set(agent)
    try:
        result = wrapped(*args, **kwargs)
    finally:
        _calling.reset(token)
    if type(result) is types.CoroutineType:
        return in_place_of(result, watch.awaiting)
    _watch_stream(watch, result)
    return result


@guarded
def _watch(observer: Observer, parent: Run | None, agent: Any, args: Any, kwargs: Any) -> "_AgentRun | None":
    call = observer.add_scope(Call())
    if parent and not observer.watcher.scoped(call).crosses(parent.task):
        return None
    call.site = sites.caller()
    given = args[0] if args else kwargs.get("messages")
    call.texts = messages.texts_in(given)
    call.settings = sent_along(kwargs)
    session = kwargs.get("session")
    if session is not None:
        call.session, facts = layout.session_id(session), _facts_of(session)
        call.new_session, facts.unused = facts.unused and not session.state, False
        call.service_id = messages.service_id_in(session.service_session_id)
    if kwargs.get("checkpoint_id") is not None:
        call.checkpoint, call.resumes = str(kwargs["checkpoint_id"]), True
    watch = _AgentRun(observer, agent, session, call, given)
    if kwargs.get("middleware") is not None or kwargs.get("tools") is not None:
        watch.extras = layout.Extras(kwargs.get("middleware"), kwargs.get("tools"))
    return watch


@guarded
def _watch_stream(watch: "_AgentRun", stream: Any) -> None:
    if hasattr(stream, "with_pull_context_manager"):
        source = getattr(stream, "_stream_source", None)
        watch.unstarted = weakref.ref(source) if type(source) is types.CoroutineType else None
        stream.with_pull_context_manager(lambda: watch)
        stream.with_result_hook(lambda _: watch.end("completed"))


class _AgentRun:
    """One top-level call of an agent. As a context manager it goes round each pull of a stream."""

    def __init__(self, observer: Observer, agent: Any, session: Any, call: Call, given: object) -> None:
        self._observer = observer
        self._roots = (agent, session)  # or an agent that was made for this call would be gone before the last look
        self._pending: tuple[Call, object] | None = (call, given)
        self._pins = call.pins
        self.extras: layout.Extras | None = None
        self._run: Run | None = None
        self._visit: Visit | None = None
        self._token: Token[Run | Visit | None] | None = None
        self.unstarted: weakref.ref[Any] | None = None  # closed if the run is blocked, or it would warn
        self._outer = trace.get_current_span()

    def _start(self) -> None:
        if self._pending:
            pending, self._pending = self._pending, None
            self._observer.end_dropped()
            self._begin(*self._roots, *pending)
            if self._run and self._run.blocked:
                self.end("blocked")
                if self.unstarted and (work := self.unstarted()):
                    work.close()
                self._observer.deliver(self._run)

    @guarded
    def _begin(self, agent: Any, session: Any, call: Call, given: object) -> None:
        observer = self._observer
        name = privacy.without_uuids(agent.name or type(agent).__name__)
        instance = observer.watcher.instance(agent, "agent", lambda: f"agent:{name}")
        workflow = getattr(agent, "_workflow", None)
        if workflow is not None and messages.answers_a_request(given):
            call.resumes, instance.last = True, observer.watcher.last_run_of(workflow)
        run = self._run = observer.begin(instance, call, live_parent())
        run.outer_span = self._outer
        if workflow is not None:
            run.recorded = False  # the workflow's own run, nested in this one, is the one that is checked
            if not call.resumes:
                renewal.admit_new_task(observer, run, workflow)
            return
        views = [observer.sight.open(run, agent, name)]
        if session is not None:
            views.append(observer.sight.open(run, session, f"{name}.session"))
            facts = _facts_of(session)
            if facts.tenant != run.task.tenant:
                facts.tenant, facts.cleared = run.task.tenant, set()
            run.cleared = facts.cleared
        if self.extras:
            views.append(observer.sight.open(run, self.extras, name))
        if run.contract and run.contract.reset == "before-task":
            health.warn_once(
                f'reset = "before-task" does nothing for {instance.name}: give each task a session of its own, '
                'and declare reset = "new-session"'
            )
        observer.watcher.started(run)
        self._visit = observer.sight.enter(run, name, tuple(views), fingerprinted=False)

    async def awaiting(self, work: Any) -> Any:
        self.unstarted = weakref.ref(work)
        self._start()
        if self._visit is None:
            with self:
                result = await work
        else:
            try:
                result = await visiting(self._observer, self._visit, work)
            except BaseException as error:
                self.end(outcome_of(error))
                raise
        self.end("completed")
        return result

    def __enter__(self) -> None:
        self._start()
        if self._visit:
            self._visit.witnessed, self._visit.steps_left = False, 0
        self._token = current.set(self._visit or self._run or current.get())

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        token, self._token = self._token, None
        try:
            if token:
                current.reset(token)
        except ValueError:  # the collector closes a coroutine in whatever context it is in
            return
        if error is not None and not isinstance(error, StopAsyncIteration):
            self.end(outcome_of(error))

    def end(self, outcome: Outcome) -> None:
        visit, self._visit = self._visit, None
        if visit:
            self._observer.leave(visit)
        if self._run:
            self._observer.end(self._run, outcome)
        self._roots = (None, None)

    def __del__(self) -> None:
        if self._run is not None and self._run.outcome is None:
            self._observer.dropped.append((self._run, self._visit))


def _facts_of(session: object) -> SessionFacts:
    holder = holder_of(session)
    facts: SessionFacts = holder.facts or SessionFacts()
    holder.facts = facts
    return facts


def session_made(observer: Observer, wrapped: Wrapped, session: Any, args: Any, kwargs: Any) -> None:
    wrapped(*args, **kwargs)
    _note_session(session, named=kwargs.get("session_id") is not None)


@guarded
def _note_session(session: Any, *, named: bool) -> None:
    if run := current_run():
        run.keys.add(layout.session_id(session))
    else:
        sites.note_built(session)
        _facts_of(session).unused = not named

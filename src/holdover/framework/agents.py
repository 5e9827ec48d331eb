"""Hooks on an agent's run outside any workflow, and on a workflow that is used as an agent."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from holdover import privacy
from holdover.events import Root, RunStarted
from holdover.framework import callers, credentials, graphs, messages, sites
from holdover.framework.agent_runs import AgentRun
from holdover.framework.parts import Extras
from holdover.framework.watching import Here, Wiring, Wrapped, current, live_here
from holdover.health import guarded
from holdover.state import code
from holdover.trackers.instances import names_another

_EXTRAS = ("middleware", "tools", "compaction_strategy")
_FRONTS = {"WorkflowAgent", "FunctionalWorkflowAgent"}

# An agent's `run` goes through several hooked layers; only the outermost starts a run.
_calling: ContextVar[tuple[object, AgentRun] | None] = ContextVar("holdover.calling", default=None)


def run(
    wiring: Wiring, wrapped: Wrapped, agent: Any, args: Any, kwargs: Any, then: Callable[[Here], object] | None = None
) -> Any:
    """`then` is called within the run that the call is part of, as soon as that has begun."""
    if (calling := _calling.get()) and calling[0] is agent:
        calling[1].then = then or calling[1].then
        return wrapped(*args, **kwargs)
    watch = _watch(wiring, agent, args, kwargs)
    if watch is None:
        if then and (here := live_here()) and here.watched.run.recorded:
            then(here)
            here.watched.enforce()
        return wrapped(*args, **kwargs)
    watch.then, token = then, _calling.set((agent, watch))
    try:
        result = wrapped(*args, **kwargs)
    finally:
        _calling.reset(token)
    return watch.around(result)


@guarded
def _watch(wiring: Wiring, agent: Any, args: Any, kwargs: Any) -> AgentRun | None:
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
    workflow = getattr(agent, "_workflow", None) if _is_front(type(agent)) else None
    if workflow is not None:
        call.resumes = call.resumes or messages.answers_a_request(given)
        event = RunStarted(agent, "agent", lambda: graphs.name_of(workflow), call, [], fronts=workflow)
        return AgentRun(wiring, event, "")
    name = privacy.without_uuids(agent.name or type(agent).__name__)
    roots = [Root(agent, name), *([] if session is None else [Root(session, f"{name}.session")])]
    if any(kwargs.get(each) is not None for each in _EXTRAS):
        roots.append(Root(Extras(*map(kwargs.get, _EXTRAS)), name))
    return AgentRun(wiring, RunStarted(agent, "agent", lambda: f"agent:{name}", call, roots), name)


def _is_front(cls: type) -> bool:
    return not _FRONTS.isdisjoint(map(code.class_name, code.class_mro(cls)))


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

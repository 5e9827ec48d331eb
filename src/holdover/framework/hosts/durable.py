"""durabletask and Azure Functions: a worker calls each executor as an activity, with no `Workflow.run` around it.

Each activity is a run, and its orchestration is the conversation.
"""

from functools import partial
from typing import Any

from holdover import health, privacy
from holdover.events import Root, RunStarted
from holdover.framework import callers, handlers, outgoing
from holdover.framework.serving import Request, serve
from holdover.framework.watching import Hook, Watched, Wiring, Wrapped, current, new_run, outcome_of
from holdover.health import guarded
from holdover.scopes import Names, as_name
from holdover.state import code
from holdover.state.contents import contents
from holdover.state.nodes import Pins

_FROM_THE_CALLER = {"__workflow_start__", "__orchestrator__", "__hitl_response__"}  # as the sources of a message


def _find_handler(wiring: Wiring, wrapped: Wrapped, executor: Any, args: Any, kwargs: Any) -> Any:
    handler = wrapped(*args, **kwargs)
    return handler if handler is None or current.get() else partial(_activity, wiring, executor, handler)


async def _activity(wiring: Wiring, executor: Any, handler: Wrapped, message: Any, context: Any) -> Any:
    pins, runner = Pins(), getattr(context, "_runner_context", None)
    is_activity = current.get() is None and code.class_name(type(runner)) == "CapturingRunnerContext"
    watched = _begin(wiring, executor, message, context, pins) if is_activity else None
    if watched is None:
        return await handler(message, context)
    try:
        watched.enforce()
        result = await handlers.handle(watched, executor, executor.id, handler, message, context)
        # Its messages leave the worker as its outputs do, and come back as the input of another run.
        for value in (*context.get_sent_messages(), *context.get_yielded_outputs()):
            outgoing.sending(watched, value, executor.id)
        outgoing.stream_ended(watched)
    except BaseException as error:
        watched.end(outcome_of(error))
        raise
    watched.end("completed")
    return result


@guarded
def _begin(wiring: Wiring, executor: Any, message: object, context: Any, pins: Pins) -> Watched:
    known = getattr(context._runner_context, "host_metadata", None) or {}
    who = callers.caller(wiring.engine.settings, _request(known.get("instance_id")))
    is_input = not _FROM_THE_CALLER.isdisjoint(context.source_executor_ids)
    call = callers.call_of(wiring, who, message if is_input else None, {})
    # What earlier activities passed on is this task's to have, but it may be a document that any task can fetch.
    passed = contents([None if is_input else message, context._state._committed])
    call.options, call.cut, call.site = passed.texts, call.cut or passed.cut, None
    name = privacy.without_uuids(known.get("workflow_name") or executor.id)
    event = RunStarted(executor, "workflow", lambda: name, call, [Root(executor, executor.id)])
    wiring.end_dropped()
    watched = new_run(wiring, event, pins, None)
    watched.start(event, wait=False)
    if (contract := watched.run.info.contract) and contract.reset == "before-task":
        health.warn_once(f'reset = "before-task" does nothing for {name} on a durable worker, whose tasks interleave')
    return watched


def _entity_turn(wiring: Wiring, wrapped: Wrapped, entity: object, args: Any, kwargs: Any) -> Any:
    """An agent is run by an entity, which is told of the orchestration that asks."""
    orchestration = getattr(args[0], "orchestration_id", None) if args else None
    return serve(_request(orchestration), wrapped(*args, **kwargs))


def _request(orchestration: object) -> Request:
    return Request("durable", Names(conversation=as_name(orchestration)), authorises=False)


_WORKFLOWS = "agent_framework._workflows"

HOOKS = (
    Hook(f"{_WORKFLOWS}._executor", "Executor._find_handler", _find_handler, "durable activities"),
    Hook(
        f"{_WORKFLOWS}._request_info_mixin",
        "RequestInfoMixin._find_response_handler",
        _find_handler,
        "answers to durable workflows",
    ),
    Hook("agent_framework_durabletask._entities", "AgentEntity._execute_request", _entity_turn, ""),
)

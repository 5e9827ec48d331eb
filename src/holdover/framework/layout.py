"""Where the framework keeps state that outlives a run.

Only what is listed here is read from the framework's own classes, so that its caches and other
bookkeeping never look like a leak. Whatever a subclass in the program adds is read as well.
"""

from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

from holdover.framework import messages
from holdover.state import code, shapes
from holdover.state.cells import WHOLE
from holdover.state.shapes import Form, Shape

_AGENT_TURN = ("_agent", "_session", "_cache")
_STATE: dict[str, tuple[str, ...]] = {
    "AgentExecutor": (*_AGENT_TURN, "_pending_agent_requests", "_pending_responses_to_agent"),
    "HandoffAgentExecutor": ("_full_conversation", "_autonomous_mode_turns", "_termination_condition"),
    "BaseGroupChatOrchestrator": ("_full_conversation", "_round_index", "_termination_condition"),
    "GroupChatOrchestrator": ("_selection_func",),
    "AgentBasedGroupChatOrchestrator": _AGENT_TURN,
    "MagenticOrchestrator": ("_manager", "_magentic_context", "_task_ledger", "_progress_ledger", "_terminated"),
    "StandardMagenticManager": ("_agent", "_session", "task_ledger"),
    "WorkflowExecutor": ("workflow",),
    "_CallbackAggregator": ("_callback",),
    "BaseAgent": ("context_providers", "middleware", "additional_properties"),
    "WorkflowAgent": ("_workflow",),
    "FunctionalWorkflowAgent": ("_workflow",),
    "FunctionTool": ("_instance", "_wrapped_agent"),
}
_FUNCTION = {
    "FunctionExecutor": "_original_func",
    "FunctionTool": "func",
    "FunctionalWorkflow": "_func",
    "FunctionalWorkflowDefinition": "_func",
    "StepWrapper": "_func",
}
_DATA = {
    "AgentResponse": ("messages",),
    "AgentResponseUpdate": ("contents",),
    "ChatResponse": ("messages",),
    "WorkflowEvent": ("data",),
    "SessionStore": ("_sessions",),
}
_RUN_BOOKKEEPING = frozenset(
    [
        *("_workflow_run_kwargs", "_resolved_workflow_run_kwargs", "_routed_workflow_run_kwargs"),
        *("_executor_state", "_edge_state"),  # mirrors for checkpoints
    ]
)
_SESSION_BOOKKEEPING = ("_function_", "_workflow_", "_agent_framework_", "__agent_framework_")

Extra = Callable[[dict[str, Any]], dict[str, Any]]

attributes: Callable[[object], dict[str, Any]] = vars


def is_frameworks(module: str) -> bool:
    return module.startswith("agent_framework")


def kinds_of(cls: type) -> dict[str, type]:
    """The framework's classes among a class and its bases, by name."""
    return {code.class_name(base): base for base in code.class_mro(cls) if is_frameworks(code.module_of(base))}


def shape_for(cls: type) -> Shape | None:
    kinds = kinds_of(cls)
    if "BaseChatClient" in kinds or any("get_response" in code.class_dict(base) for base in code.class_mro(cls)):
        return shapes.RESOURCE
    if not kinds or issubclass(cls, (list, dict, str, BaseException)):
        return None
    if "Message" in kinds:
        return Shape(
            Form.VALUE,
            lambda message: messages.stand_ins([message]),
            read_messages=messages.stand_ins,
            read_texts=lambda message: messages.texts_of([message]),
        )
    if "Content" in kinds:
        return Shape(Form.VALUE, messages.text_of, read_texts=lambda content: [messages.text_of(content)])
    for name, read in (("Workflow", _workflow), ("RunnerImpl", _runner), ("Runner", _runner)):
        if name in kinds:
            return Shape(Form.EQUIPMENT, read, trusted_names=True, weak=True)
    if "State" in kinds:
        code.learn(["_declarative_workflow_state"])
        return Shape(Form.EQUIPMENT, _workflow_state, weak=True)
    if "AgentSession" in kinds:
        return Shape(Form.OBJECT, _session, session_id=session_id, trusted_names=True, weak=True)
    return _declared(cls, kinds)


def _declared(cls: type, kinds: dict[str, type]) -> Shape | None:
    own = not is_frameworks(code.module_of(cls))
    if own:
        code.claim(code.module_of(cls))
    data = [name for kind in kinds for name in _DATA.get(kind, ())]
    if not data and not own and any("__dataclass_fields__" in code.class_dict(base) for base in kinds.values()):
        return None
    names = data or [name for kind in kinds for name in _STATE.get(kind, ())]
    extras: list[Extra] = [partial(_function, _FUNCTION[kind]) for kind in kinds if kind in _FUNCTION]
    extras += [extra for kind, extra in (("RawAgent", _agent_options), ("FunctionTool", _tool_budget)) if kind in kinds]
    form = Form.OBJECT if data else Form.EQUIPMENT
    if own:
        shape = shapes.object_shape(cls, form, hiding=list(kinds.values()), keeping=names)
        code.learn(["tools", "instructions", "invocation_count"])
    elif names or extras or "Executor" in kinds or "BaseAgent" in kinds:
        shape = Shape(form, partial(_listed, names), trusted_names=True, weak=cls.__weakrefoffset__ != 0)
    else:
        return shapes.RESOURCE
    if extras:
        shape.read = partial(_with_extras, shape.read, extras)
    return shape


def _listed(names: list[str], obj: object) -> dict[str, Any]:
    found = attributes(obj)
    return {name: value for name in names if (value := found.get(name)) is not None}


def _with_extras(read: shapes.Fields, extras: list[Extra], obj: object) -> dict[str, Any]:
    fields = read(obj)
    for extra in extras:
        fields |= extra(object.__getattribute__(obj, "__dict__"))
    return fields


def _function(name: str, found: dict[str, Any]) -> dict[str, Any]:
    function = found.get(name)
    if type(function) is FunctionType and not is_frameworks(module := function.__module__ or "__main__"):
        code.claim(module)
    return {WHOLE: function}


def _agent_options(found: dict[str, Any]) -> dict[str, Any]:
    options = found.get("default_options")
    if type(options) is not dict:
        return {}
    return {"tools": options.get("tools"), "instructions": options.get("instructions")}


def _tool_budget(found: dict[str, Any]) -> dict[str, Any]:
    """The count of calls matters only when there is a limit for the next task to find spent."""
    return {"invocation_count": found.get("invocation_count")} if found.get("max_invocations") else {}


def _workflow(workflow: Any) -> dict[str, Any]:
    found = attributes(workflow)
    return {**found["executors"], "runner": found["_runner"]}


def _runner(runner: Any) -> dict[str, Any]:
    found = attributes(runner)
    context = attributes(found["_ctx"])
    queue = context.get("_event_queue")
    joins = [buffer for edge in found["_edge_runners"] if (buffer := edge.__dict__.get("_buffer"))]
    left = {
        "joins": [message.data for buffer in joins for waiting in buffer.values() for message in waiting],
        "messages": [message.data for waiting in context.get("_messages", {}).values() for message in waiting],
        "unread_events": queue and list(queue._queue),
        "pending_requests": list(context.get("_pending_request_info_events", {}).values()),
    }
    return {"state": found["_state"], **{name: value for name, value in left.items() if value}}


def _workflow_state(state: Any) -> dict[str, Any]:
    found = attributes(state)
    values = found["_committed"] | found["_pending"]
    return {
        key: value
        for key, value in values.items()
        if key not in _RUN_BOOKKEEPING and code.class_name(type(value)) != "_DeleteSentinelType"
    }


def _session(session: Any) -> dict[str, Any]:
    found = object.__getattribute__(session, "__dict__")
    state = found.get("state")
    if type(state) is dict:
        # Each provider is given an empty dict, whether it stores anything or not.
        state = {
            key: value
            for key, value in state.copy().items()
            if (type(value) is not dict or value) and not (type(key) is str and key.startswith(_SESSION_BOOKKEEPING))
        }
    return {"state": state, "service_session_id": found.get("service_session_id")}


def session_id(session: object) -> str:
    value = object.__getattribute__(session, "__dict__").get("_session_id")
    return value if type(value) is str else "".join(messages.texts_in(value)) or str(id(session))

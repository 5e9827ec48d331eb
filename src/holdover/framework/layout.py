"""Where the framework keeps state that outlives a run.

Only what is listed here is read from the framework's own classes, so that its caches and other
bookkeeping never look like a leak. Whatever a subclass in the program adds is read as well.
"""

from collections.abc import Callable
from functools import partial
from types import FunctionType, MethodType, SimpleNamespace
from typing import Any

from holdover.framework import messages
from holdover.state import code, shapes
from holdover.state.shapes import WHOLE, Form, Shape

_AGENT_TURN = ("_agent", "_session", "_cache")
_STATE: dict[str, tuple[str, ...]] = {
    "AgentExecutor": (*_AGENT_TURN, "_pending_agent_requests", "_pending_responses_to_agent"),
    "HandoffAgentExecutor": ("_full_conversation", "_autonomous_mode_turns", "_termination_condition"),
    "BaseGroupChatOrchestrator": ("_full_conversation", "_round_index", "_termination_condition"),
    "GroupChatOrchestrator": ("_selection_func",),
    "AgentBasedGroupChatOrchestrator": _AGENT_TURN,
    "MagenticOrchestrator": ("_manager", "_magentic_context", "_task_ledger", "_terminated"),
    "StandardMagenticManager": ("_agent", "_session", "task_ledger"),
    "WorkflowExecutor": ("workflow",),
    "_CallbackAggregator": ("_callback",),
    "BaseAgent": ("additional_properties",),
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
}
_OPTIONS = frozenset(["instructions", "tools", "user", "metadata", "conversation_id", "previous_response_id"])
_RUN_BOOKKEEPING = frozenset(
    [
        *("_workflow_run_kwargs", "_resolved_workflow_run_kwargs", "_routed_workflow_run_kwargs"),
        *("_executor_state", "_edge_state"),  # mirrors for checkpoints
    ]
)
_SESSION_BOOKKEEPING = ("_function_", "_workflow_", "_agent_framework_", "__agent_framework_")

Extra = Callable[[Any], dict[str, Any]]

# The framework's objects are read attribute by attribute, never through `vars`: asking for an object's
# dict changes how the interpreter stores its attributes, which slows the framework's own code.


def is_frameworks(module: str) -> bool:
    return module.startswith("agent_framework")


def kinds_of(cls: type) -> dict[str, type]:
    """The framework's classes among a class and its bases, by name."""
    return {code.class_name(base): base for base in code.class_mro(cls) if is_frameworks(code.module_of(base))}


def shape_for(cls: type) -> Shape | None:
    if cls is Extras:
        return Shape(Form.EQUIPMENT, lambda extras: _add_parts({}, extras.groups), trusted_names=True, weak=True)
    kinds = kinds_of(cls)
    if "BaseChatClient" in kinds or (not kinds and _is_chat_client(cls)):
        return shapes.RESOURCE
    if not kinds or issubclass(cls, (list, dict, str, BaseException)):
        return None
    if "Message" in kinds:
        return Shape(
            Form.VALUE,
            lambda message: _roles_and_texts([message]),
            read_messages=_roles_and_texts,
            read_texts=lambda message: messages.texts_of([message]),
        )
    if "Content" in kinds:
        return Shape(Form.VALUE, messages.text_of, read_texts=lambda content: [messages.text_of(content)])
    if "MagenticContext" in kinds:
        return Shape(Form.VALUE, lambda context: context.chat_history or context.task)
    for name, read in (("Workflow", _workflow), ("RunnerImpl", _runner), ("Runner", _runner)):
        if name in kinds:
            return Shape(Form.EQUIPMENT, read, trusted_names=True, weak=True, runs_itself=name == "Workflow")
    if "State" in kinds:
        code.learn(["_declarative_workflow_state"])
        return Shape(Form.EQUIPMENT, _workflow_state, weak=True)
    if "AgentSession" in kinds:
        return Shape(Form.OBJECT, _session, session_id=session_id, trusted_names=True, weak=True)
    return _declared(cls, kinds)


def _is_chat_client(cls: type) -> bool:
    """By the framework's protocol, which a client can follow without inheriting."""
    methods = [base for base in code.class_mro(cls) if "get_response" in code.class_dict(base)]
    found = dict(code.methods(methods[0])).get("get_response") if methods else None
    return found is not None and "messages" in found.__code__.co_varnames[:3]


def _declared(cls: type, kinds: dict[str, type]) -> Shape | None:
    own = not is_frameworks(code.module_of(cls))
    if own:
        code.claim(code.module_of(cls))
    data = [name for kind in kinds for name in _DATA.get(kind, ())]
    if not data and not own and any("__dataclass_fields__" in code.class_dict(base) for base in kinds.values()):
        return None
    names = data or [name for kind in kinds for name in _STATE.get(kind, ())]
    extras: list[Extra] = [partial(_function, _FUNCTION[kind]) for kind in kinds if kind in _FUNCTION]
    extras += [extra for kind, extra in (("BaseAgent", _equipment), ("FunctionTool", _tool_budget)) if kind in kinds]
    form = Form.OBJECT if data else Form.EQUIPMENT
    if own:
        shape = shapes.object_shape(cls, form, hiding=list(kinds.values()), keeping=names)
        code.learn([*_OPTIONS, "tool_count", "invocation_count"])
    elif names or extras or "Executor" in kinds or "BaseAgent" in kinds:
        shape = Shape(form, partial(_listed, names), trusted_names=True, weak=cls.__weakrefoffset__ != 0)
    else:
        return shapes.RESOURCE
    if extras:
        shape.read = partial(_with_extras, shape.read, extras, own)
    return shape


def _roles_and_texts(items: list[Any]) -> list[Any] | None:
    """What makes messages the same state. The framework copies them freely and annotates the copies."""
    kind = type(items[0])
    roles = [message.role for message in items if type(message) is kind]
    if len(roles) < len(items):
        return None
    if set(map(type, roles)) != {str}:
        roles = ["".join(messages.texts_in(role)) for role in roles]
    return roles + messages.texts_of(items)


def _listed(names: list[str], obj: object) -> dict[str, Any]:
    """The named fields that hold anything."""
    fields = {}
    for name in names:
        value = getattr(obj, name, None)
        if value is not None and (not (type(value) is list or type(value) is dict) or value):
            fields[name] = value
    return fields


def _with_extras(read: shapes.Fields, extras: list[Extra], own: bool, obj: object) -> dict[str, Any]:
    fields = read(obj)
    if own:  # a subclass could have put properties over these attributes
        obj = SimpleNamespace(**object.__getattribute__(obj, "__dict__"))
    for extra in extras:
        fields |= extra(obj)
    return fields


def _function(name: str, obj: object) -> dict[str, Any]:
    function = getattr(obj, name, None)
    if type(function) is FunctionType and not is_frameworks(module := function.__module__ or "__main__"):
        code.claim(module)
    return {WHOLE: function}


def _equipment(agent: object) -> dict[str, Any]:
    """An agent's options, and its providers, middleware and tools, each under its own name."""
    options = getattr(agent, "default_options", None)
    fields = {name: value for name, value in options.items() if name in _OPTIONS} if type(options) is dict else {}
    tools = fields.pop("tools", None)
    if type(tools) is list and tools:
        fields["tool_count"] = len(tools)
    groups = [getattr(agent, "context_providers", None), getattr(agent, "middleware", None), tools]
    client = getattr(agent, "client", None)
    if hasattr(type(client), "_inner_get_response"):
        groups += getattr(client, "chat_middleware", None), getattr(client, "function_middleware", None)
    return _add_parts(fields, groups)


class Extras:
    """The middleware and tools that are passed to one call of an agent."""

    def __init__(self, *groups: object) -> None:
        self.groups = [
            group if type(group) is list or type(group) is tuple else [group] for group in groups if group is not None
        ]


def _add_parts(fields: dict[str, Any], groups: list[Any]) -> dict[str, Any]:
    for group in groups:
        for part in group if type(group) is list or type(group) is tuple else ():
            if (shapes.known_shape(id(type(part))) or shapes.shape_of(type(part))) is not shapes.RESOURCE:
                name = _name_of(part)
                fields[name if name not in fields else f"{name}_{len(fields)}"] = part
    return fields


def _name_of(part: Any) -> str:
    name: str = code.class_name(type(part))
    function = part.func if name == "FunctionTool" else part
    if type(function) is MethodType:
        function = function.__func__
    if type(function) is FunctionType:
        name = function.__code__.co_name
    code.vocabulary.add(name)
    return name


def _tool_budget(tool: Any) -> dict[str, Any]:
    """The count of calls matters only when there is a limit for the next task to find spent."""
    return {"invocation_count": tool.invocation_count} if getattr(tool, "max_invocations", None) else {}


def _workflow(workflow: Any) -> dict[str, Any]:
    return {**workflow.executors, "runner": workflow._runner}


def _runner(runner: Any) -> dict[str, Any]:
    context, fields = runner._ctx, {"state": runner._state}
    for edge in runner._edge_runners:
        group = edge._edge_group
        if choose := getattr(group, "_selection_func", None) or group.edges[0]._condition:
            fields.setdefault("conditions", []).append(choose)
        if buffer := getattr(edge, "_buffer", None):
            fields.setdefault("joins", []).extend(message.data for waiting in buffer.values() for message in waiting)
    if in_flight := getattr(context, "_messages", None):
        fields["messages"] = [message.data for waiting in in_flight.values() for message in waiting]
    if (queue := getattr(context, "_event_queue", None)) and queue._queue:
        fields["unread_events"] = list(queue._queue)
    if requests := getattr(context, "_pending_request_info_events", None):
        fields["pending_requests"] = list(requests.values())
    return _add_parts(fields, [getattr(context, "_runtime_tools", None)])


def _workflow_state(state: Any) -> dict[str, Any]:
    values: dict[str, Any] = state._committed | state._pending
    if _RUN_BOOKKEEPING.issuperset(values):
        return {}
    for key in _RUN_BOOKKEEPING:
        values.pop(key, None)
    for key, value in state._pending.copy().items():
        if code.class_name(type(value)) == "_DeleteSentinelType":
            values.pop(key, None)
    return values


def _session(session: Any) -> dict[str, Any]:
    state, service_id = session.state, session.service_session_id
    if type(state) is dict:
        state = _session_state(state) if state else None
    return {"state": state} if service_id is None else {"state": state, "service_session_id": service_id}


def _session_state(state: dict[Any, Any]) -> object:
    kept = {}
    for key, value in state.copy().items():
        # Each provider is given an empty dict, whether it stores anything or not.
        if (type(value) is not dict or value) and not (type(key) is str and key.startswith(_SESSION_BOOKKEEPING)):
            kept[key] = value
    history = kept.get("in_memory")
    if len(kept) == 1 and type(history) is dict and len(history) == 1:
        return history.get("messages", kept)  # the usual case, in the form that is quickest to read
    return kept


def session_id(session: object) -> str:
    value = getattr(session, "_session_id", None)
    return value if type(value) is str else "".join(messages.texts_in(value)) or str(id(session))

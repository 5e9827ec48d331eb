"""The framework's private fields, a row for each: how to read it, and how to reset it.

Only these are read from the framework's own classes, so that its caches never look like a leak. If a
row's field is absent, runs are unchecked and resets unproven. A test fails when the framework has a
field that changes and has no row.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from holdover.framework import parts
from holdover.state import code

Read = Callable[[Any], dict[Hashable, Any]]  # from the field's value to the fields that it shows
Fresh = Callable[[Any], object]  # from the object to what the field holds before its first task

_RUN_BOOKKEEPING = frozenset(
    [
        *("_workflow_run_kwargs", "_resolved_workflow_run_kwargs", "_routed_workflow_run_kwargs"),
        *("_executor_state", "_edge_state"),  # mirrors for checkpoints
    ]
)
_SESSION_BOOKKEEPING = ("_function_", "_workflow_", "_agent_framework_", "__agent_framework_")


class Row(NamedTuple):
    name: str
    read: Read | bool = False  # True shows the value under the field's own name
    fresh: Fresh | None = None
    holds: bool = False  # its value, or each item of it, has rows of its own, which count as this object's
    optional: bool = False  # some supported releases lack it


def _state(name: str, fresh: Callable[[], object] | None = None) -> Row:
    return Row(name, True, fresh and (lambda _: fresh()))


def _cleared(name: str, fresh: Callable[[], object], *, optional: bool = False) -> Row:
    """Reset, but not read: the framework overwrites it before it uses it."""
    return Row(name, False, lambda _: fresh(), optional=optional)


def _used(*names: str) -> Iterable[Row]:
    """No state, but a hook or a reset relies on it."""
    return map(Row, names)


def _waived(*names: str) -> Iterable[Row]:
    """It changes, and holds nothing that one task leaves to the next."""
    return (Row(name, optional=True) for name in names)


def _none() -> None:
    return None


def _new_session(owner: Any) -> object:
    return owner._agent.create_session()  # a new one: the old may be the application's own


def _waiting(name: str) -> Read:
    return lambda queues: _if_any(name, [message.data for waiting in queues.values() for message in waiting])


def _if_any(name: str, items: list[object]) -> dict[Hashable, Any]:
    return {name: items} if items else {}


def _conditions(group: Any) -> dict[Hashable, Any]:
    choose = getattr(group, "_selection_func", None) or group.edges[0]._condition
    return {"conditions": [choose]} if choose else {}


def _workflow_state(values: dict[str, Any]) -> dict[Hashable, Any]:
    return {
        key: None if code.class_name(type(value)) == "_DeleteSentinelType" else value
        for key, value in values.copy().items()
        if key not in _RUN_BOOKKEEPING
    }


def _session_state(state: Any) -> dict[Hashable, Any]:
    """Its histories, as one field, and each other entry as a field of its own."""
    if type(state) is not dict:
        return {"state": state}
    fields: dict[Hashable, Any] = {}
    histories = []
    for key, value in state.copy().items():
        if type(value) is dict and len(value) == 1 and "messages" in value:
            histories.append(value["messages"])
        elif not (type(key) is str and key.startswith(_SESSION_BOOKKEEPING)):
            fields["state", key if type(key) is str else id(key)] = value
    if histories:
        fields["state"] = histories[0] if len(histories) == 1 else histories
    return fields


_AGENT_TURN = (_state("_agent"), Row("_session", True, _new_session), _state("_cache", list))

SCHEMA: dict[str, tuple[Row, ...]] = {
    "Executor": (*_used("_handlers"), *_waived("_execution_lock", "_execution_lock_loop", "_handler_specs")),
    "AgentExecutor": (
        *_AGENT_TURN,
        _state("_pending_agent_requests", dict),
        _state("_pending_responses_to_agent", list),
        _cleared("_full_conversation", list),
        _cleared("_pending_request_order", list, optional=True),
        *_waived("_invocation_usage"),
    ),
    "HandoffAgentExecutor": (
        _state("_full_conversation", list),
        _state("_autonomous_mode_turns", int),
        _state("_termination_condition"),
    ),
    "BaseGroupChatOrchestrator": (
        _state("_full_conversation", list),
        _state("_round_index", int),
        _state("_termination_condition"),
        *_used("_participant_registry"),
        *_waived("_name"),
    ),
    "GroupChatOrchestrator": (_state("_selection_func"),),
    "AgentBasedGroupChatOrchestrator": _AGENT_TURN,
    "MagenticOrchestrator": (
        _state("_manager"),
        _state("_magentic_context", _none),
        _state("_task_ledger", _none),
        _state("_terminated", bool),
        _cleared("_progress_ledger", _none),
    ),
    "MagenticAgentExecutor": (*_waived("_agent_thread"),),
    "StandardMagenticManager": (
        _state("_agent"),
        _state("task_ledger", _none),
        Row("_session", True, _new_session, optional=True),
    ),
    "WorkflowExecutor": (_state("workflow"),),
    "_CallbackAggregator": (_state("_callback"),),
    "FunctionExecutor": (Row("_original_func", parts.function),),
    "Workflow": (
        Row("executors", dict),
        Row("_runner", lambda runner: {"runner": runner}),
        Row("_status", False, lambda workflow: type(workflow._status).IDLE),
        *_used("_active_run"),
        *_waived("_restored_checkpoint_id", "_run_baseline_checkpoint_id"),
    ),
    "RunnerImpl": (
        Row("_state", lambda state: {"state": state}),
        Row("_ctx", holds=True),
        Row("_edge_runners", holds=True),
        _cleared("_previous_checkpoint_id", _none),
        *_waived("_iteration"),
    ),
    "EdgeRunner": (Row("_edge_group", _conditions),),
    "FanInEdgeRunner": (Row("_buffer", _waiting("joins"), lambda edge: type(edge._buffer)(list)),),
    "InProcRunnerContext": (
        Row("_messages", _waiting("messages"), lambda _: {}),
        Row("_event_queue", lambda queue: _if_any("unread_events", list(queue._queue)), lambda _: None),
        Row("_pending_request_info_events", lambda asked: {"pending_requests": [*asked.values()]}, lambda _: {}),
        Row("_runtime_tools", parts.named, optional=True),
        *_waived("_event_queue_loop", "_runtime_checkpoint_storage", "_streaming", "_yield_output_classifier"),
    ),
    "State": (Row("_committed", _workflow_state, lambda _: {}), Row("_pending", _workflow_state, lambda _: {})),
    "FunctionalWorkflow": (
        Row("_func", parts.function),
        _cleared("_last_pending_request_ids", set),
        *_used("_is_running"),
        # What a resumed run replays. A new message clears it.
        *_waived("_last_message", "_last_state", "_last_step_cache", "_last_step_cache_auto_request_info_counts"),
        *_waived("_last_graph_signature_hash", "graph_signature_hash"),
    ),
    "FunctionalWorkflowDefinition": (Row("_func", parts.function),),
    "StepWrapper": (Row("_func", parts.function),),
    "BaseAgent": (
        _state("additional_properties"),
        Row("context_providers", parts.named),
        Row("middleware", parts.named),
    ),
    "RawAgent": (
        Row("default_options", parts.options),
        Row("client", parts.of_client),
        Row("compaction_strategy", parts.named),
    ),
    "WorkflowAgent": (_state("_workflow"),),
    "FunctionalWorkflowAgent": (_state("_workflow"), *_waived("_pending_requests")),
    "FunctionTool": (
        Row("func", parts.function),
        _state("_instance"),
        Row("_wrapped_agent", True, optional=True),
        _state("invocation_count", int),
        _cleared("invocation_exception_count", int),
        *_waived("_cached_parameters", "_context_parameter_name", "_input_schema_cached"),
    ),
    "TokenBudgetComposedStrategy": (Row("strategies", parts.named),),
    "CompactionProvider": (Row("before_strategy", parts.named), Row("after_strategy", parts.named)),
    "AgentSession": (Row("state", _session_state), _state("service_session_id"), *_used("_session_id")),
}

# Whoever holds them, these belong to one task; and these, with all that they hold, are shared on purpose.
PRIVATE = ("Executor", "Workflow", "FunctionalWorkflow", "RunnerImpl", "State", "AgentSession", "MagenticManagerBase")
SHARED = ("BaseAgent", "FunctionTool", "ContextProvider", "AgentMiddleware", "ChatMiddleware", "FunctionMiddleware")


def is_frameworks(module: str) -> bool:
    return module.startswith("agent_framework")


def kinds_of(cls: type) -> dict[str, type]:
    """The framework's classes among a class and its bases, by name, the most basic first."""
    bases = reversed(code.class_mro(cls))
    return {code.class_name(base): base for base in bases if is_frameworks(code.module_of(base))}


def rows_of(cls: type) -> list[Row]:
    return list({row.name: row for kind in kinds_of(cls) for row in SCHEMA.get(kind, ())}.values())

"""The words for each root cause, and its one cure."""

import re
from importlib.metadata import version

from holdover.checks.evidence import Cause, Evidence
from holdover.engine.sides import where
from holdover.prompts import INPUT, INSTRUCTIONS
from holdover.trackers.instances import RunInfo

_BUILT = "in what was built at {site}"
_BY_OWNER = "look it up by tenant and user, and name them with holdover.scope(...)"
_KEEP_APART = "keep it in the session's state or in ctx.set_state, or file it under the tenant and the conversation"
_OUTSIDE = "reads another task's text from a store such as a file or a database"
_OWN_SESSION = "create a session for each conversation"
_IN_A_SESSION = re.compile(r"session(\.state|\.service_session_id)?$", re.IGNORECASE)
_DUPLICATE = "{supply}, " + _BUILT

_WORDS = {
    "reused-workflow": (
        "the workflow built at {site} is used for more than one task",
        "build it for each task, {otherwise}",
    ),
    "reused-agent": (
        "the agent built at {site} is used for more than one task",
        'build it for each task, or declare creation = "shared" with reset = "new-session"',
    ),
    "shared-executor": (
        "the executor {subject} built at {site} serves more than one task",
        "create it, and its builder, inside the function that builds each workflow",
    ),
    "session": ("the session at {subject}, made at {site}, serves more than one task", _OWN_SESSION),
    "private-object": (
        "the object at {subject}, built at {site}, serves more than one task",
        "make a new one for each task",
    ),
    "shared-object": (
        "the object at {subject}, which tasks share by way of {site}, keeps what one leaves",
        _KEEP_APART,
    ),
    "agent-setting": (
        "a run changes {subject}, built at {site}, for every task that shares it",
        "pass the setting to run() for that call alone, or build it for each task",
    ),
    "class": ("a class attribute, of the class at {site}, is shared by all its instances", "set it in __init__"),
    "default": ("a default argument, used at {site}, is made once and shared by all calls", "default to None"),
    "global": ("a module global, used at {site}, is shared by all runs", _KEEP_APART),
    "cached": ("what the cached function at {site} returns is shared by all runs", _KEEP_APART),
    "closure": ("a variable captured by the function at {site} outlives the task", _KEEP_APART),
    "thread": (
        "a thread-local, used at {site}, outlives the task: threads serve many",
        "use a ContextVar, and reset it",
    ),
    "context": (
        "a context variable, used at {site}, keeps one task's value",
        "set it for each task, and reset it with its token",
    ),
    "restore": (
        "restoring a checkpoint does not undo what {subject}, built at {site}, wrote after it was saved",
        "save and restore it in on_checkpoint_save and on_checkpoint_restore",
    ),
    "restore-framework": (
        "restoring a checkpoint does not clear what the workflow built at {site} had in hand",
        "restore the checkpoint on a newly built workflow",
    ),
    "foreign-checkpoint": (
        "the workflow built at {site} was resumed from another task's checkpoint",
        "store checkpoints by tenant and user, and resume one only for the caller that it was saved for",
    ),
    "before-task": (
        "nothing clears {path} before a new task starts on the workflow built at {site}",
        "clear it in a reset() method of {subject}",
    ),
    "waiting": (
        "the workflow built at {site} is waiting for another task's answer, which a reset would destroy",
        'build a workflow for each task and declare reset = "new-instance", or answer or cancel that request first',
    ),
    "replan": ("the Magentic workflow built at {site} replans without clearing {subject}", "{replan}"),
    "from-history": (
        f"the history provider {{subject}}, {_BUILT}, loads another task's messages",
        "put the tenant in the key that it stores history under, and give each conversation a session id of its own",
    ),
    "from-provider": (f"the provider {{subject}}, {_BUILT}, {_OUTSIDE}", _BY_OWNER),
    "from-tool": (f"a tool, {_BUILT}, {_OUTSIDE}", _BY_OWNER),
    "named-from-tool": (f"the tool {{subject}}, {_BUILT}, {_OUTSIDE}", _BY_OWNER),
    "named-from-instructions": (
        f"the instructions that {{subject}} adds to, {_BUILT}, hold another task's text",
        _BY_OWNER,
    ),
    "named-from-input": (
        f"the messages that the middleware {{subject}} changes, {_BUILT}, hold another task's text",
        _BY_OWNER,
    ),
    "copied-session": (
        "a session, given to what was built at {site}, holds another task's messages",
        "start each conversation with a new session, and load a saved one only for the caller that it was saved for",
    ),
    "from-instructions": (f"whatever writes the instructions, {_BUILT}, {_OUTSIDE}", _BY_OWNER),
    "from-input": (f"the program's code, {_BUILT}, {_OUTSIDE}", _BY_OWNER),
    "from-output": (f"{{subject}}, {_BUILT}, answers with another task's text from a cache or a store", _BY_OWNER),
    "credential": (
        f"one task's credential stays on {{subject}}, {_BUILT}, and the next task's call uses it",
        "send it with that call alone, as in options['extra_headers'] or an MCP tool's header_provider",
    ),
    "service-id": (
        "what was built at {site} sends one conversation or response id for several tasks",
        "keep the id in each task's own session and out of default_options, {otherwise}",
    ),
    "direct-from-input": (
        "the messages that the model is called with at {site} hold another task's text",
        "keep a list of messages for each conversation, and look up what goes into it by tenant and user",
    ),
    "direct-service-id": (
        "the call at {site} sends one conversation or response id for several tasks",
        "keep an id for each conversation",
    ),
    "duplicate-providers": (_DUPLICATE, "let one provider load the history, and give the others load_messages=False"),
    "duplicate-input": (_DUPLICATE, "send only the new messages to an agent that has a session, and let it save them"),
    "duplicate-relayed": (_DUPLICATE, 'wrap the agent as AgentExecutor(agent, context_mode="last_agent")'),
    "duplicate-as-agent": (_DUPLICATE, "keep the session of as_agent(), and build the workflow for each turn"),
    "duplicate-service": (
        _DUPLICATE,
        "send only the new messages along with a service id, or call the model with store=False",
    ),
    "duplicate-stored": (
        _DUPLICATE,
        "save each message once: let one provider write to the store, and do not save what it saves",
    ),
    "duplicate-merge": (_DUPLICATE, "drop the repeats where the conversations are merged"),
    "duplicate-pasted": (_DUPLICATE, "send the transcript either as messages or pasted into one, not both"),
    "duplicate-context": (_DUPLICATE, "do not save retrieved text into the history: set store_context_messages=False"),
    "duplicate-framework": (
        f"the framework's declarative engine sends an agent the same history twice, {_BUILT}",
        "none in your code: report it to the framework, and allow the path meanwhile",
    ),
    "duplicate-summary": (
        f"compaction, {_BUILT}, sums up tool calls whose summaries the history holds already",
        "turn off require_per_service_call_history_persistence, which saves the summaries",
    ),
    "unlisted-executor": (
        "the executor {subject} serves several workflow instances, and the contract does not list it",
        "create it for each workflow, or add it to shared_executors",
    ),
    "turns": (
        "state is kept from one turn of a conversation to the next",
        'build the workflow for each turn, or declare carries_forward = "conversation"',
    ),
    "retention": (
        "the model service stores this workflow's conversations, and nobody is named to delete them",
        'declare retention = {{ days = ..., owner = "..." }}, or call the model with store=False',
    ),
}
_ONE_FOR_EACH = "serve AgentFrameworkWorkflow(workflow_factory=...), with a factory that builds"
_BY_FUNCTION = "give the host a function that builds a new workflow, not the workflow itself"
_RESENT = (
    "AG-UI hands over the whole transcript on each turn: start a workflow with an executor that passes on only the "
    "last message, and give an agent's history provider load_messages=False"
)
_IN_STATE = "keep it in ctx.set_state, not on the executor: a durable worker's executors serve every orchestration"
_HOSTED_FIXES: dict[tuple[str | None, str], str] = {
    ("ag-ui", "reused-workflow"): f"{_ONE_FOR_EACH} a new workflow on each call",
    ("ag-ui", "shared-executor"): f"{_ONE_FOR_EACH} the executors as well",
    ("ag-ui", "duplicate-input"): _RESENT,
    ("ag-ui", "duplicate-service"): _RESENT,
    ("a2a", "reused-workflow"): 'build it for each context in execute(), or set reset = "before-task" in its contract',
    ("responses", "reused-workflow"): _BY_FUNCTION,
    ("invocations", "reused-workflow"): _BY_FUNCTION,
    ("devui", "reused-workflow"): 'DevUI runs one instance for every conversation: set reset = "before-task" for it',
    ("durable", "reused-workflow"): _IN_STATE,
    ("durable", "shared-executor"): _IN_STATE,
}
_REPLAN_FIXES = {
    "MagenticAgentExecutor": "keep what its providers and middleware remember in the session's state",
    "AgentExecutor": "pass the agent itself as the participant: an AgentExecutor has no handler for the reset",
    "WorkflowAgent": "use an executor that builds the inner workflow for each request: the reset does not reach it",
    "MagenticOrchestrator": "let the manager make a new session for each call",
    "Executor": "clear its state in a handler for MagenticResetSignal",
}
_KEEPERS = {INPUT: "its middleware", INSTRUCTIONS.source: "the provider that adds to its instructions"}
_ROUTES = ("tool_result", INPUT, INSTRUCTIONS.source)  # a cause's subject, when it is not known what supplied the text
_SESSIONS_RENEWED = (1, 3, 2)  # https://github.com/microsoft/agent-framework/issues/9129


def cure(cause: Cause, evidence: Evidence, info: RunInfo) -> tuple[str, str]:
    code = _case(cause, evidence, info)
    if code.startswith("direct-"):
        cause = Cause(cause.code, site=info.stamp.site)
    words, fix = _WORDS[code]
    if fix == _KEEP_APART and _IN_A_SESSION.search(evidence.path):
        fix = _OWN_SESSION
    fix = _HOSTED_FIXES.get((info.host, cause.code), fix)
    if code == "before-task" and not evidence.private:
        fix = _KEEP_APART
    facts = {
        "subject": cause.subject,
        "site": where(cause.site),
        "path": evidence.path,
        "otherwise": _otherwise(evidence, info),
        "supply": _supply(evidence.sources) if evidence.sources else "",
        "replan": _after_replan(cause.subject, evidence.path, info) if code == "replan" else "",
    }
    return words.format_map(facts), fix.format_map(facts)


def _case(cause: Cause, evidence: Evidence, info: RunInfo) -> str:
    """The row of words for a cause: some have several, by what the framework's objects are."""
    code = cause.code
    match code:
        case "private-object" if cause.subject.endswith("session"):
            return "session"
        case "from-input" | "service-id" if info.bare:
            return f"direct-{code}"
        case "from-tool" | "from-instructions" | "from-input" if cause.subject not in _ROUTES:
            return f"named-{code}"
        case "from-history" if cause.subject == "in_memory":  # which keeps its messages in the session
            return "copied-session"
        case "duplicate-framework" if evidence.sources[0] != INPUT:
            return "duplicate-summary"
        case "duplicate-input" | "duplicate-service" if "AgentExecutor" in _kinds(evidence.executor, info):
            if info.task.session and info.previous:
                return "duplicate-as-agent"
            if evidence.executor != getattr(_workflow(info), "start_executor_id", None) or not info.previous:
                return "duplicate-relayed" if code == "duplicate-input" else code
    return code


def _workflow(info: RunInfo) -> object:
    return info.instance.ref and info.instance.ref()


def _kinds(executor_id: str | None, info: RunInfo) -> list[str]:
    """The classes of an executor's agent, and then its own."""
    executor = getattr(_workflow(info), "executors", {}).get(executor_id)
    return [cls.__name__ for part in (getattr(executor, "_agent", None), executor) for cls in type(part).__mro__]


def _otherwise(evidence: Evidence, info: RunInfo) -> str:
    others = [origin.stamp.task for origin in evidence.origins]
    if evidence.answer in ("creation", "reset"):
        return 'or declare creation = "shared" with reset = "before-task"'
    if any(info.task.conversation and info.task.conversation == other.conversation for other in others) and not any(
        map(info.task.crosses, others)
    ):
        return "or name the conversation with holdover.scope(...), since any client can send baggage"
    if info.contract and info.contract.reset == "before-task":
        return "since a reset cannot clear what a run that is still going, or resuming, may need"
    if any(info.task.crosses(other) or (info.task.conversation and other.conversation) for other in others):
        if evidence.cause.code == "service-id":
            return "and never copy it to another session"
        return 'or set reset = "before-task" in its contract'
    return "or name the conversation with holdover.scope(...)"


def _supply(sources: tuple[str, ...]) -> str:
    names = {INPUT: "the agent's input", "service": "the service-side conversation", "instructions": "the instructions"}
    first, second = (names.get(source, f"the provider {source}") for source in sources)
    return (
        f"{first} holds the same messages twice"
        if first == second
        else f"{first} and {second} supply the same messages"
    )


def _after_replan(participant: str, path: str, info: RunInfo) -> str:
    kinds = _kinds(participant, info)
    if "MagenticAgentExecutor" in kinds and "._session" in path and "._workflow" not in path and _keeps_sessions():
        return "upgrade to agent-framework-orchestrations 1.3.2 or later, whose reset renews the session"
    if path.endswith("options.conversation_id") and "MagenticAgentExecutor" in kinds:
        return "take the conversation id out of default_options, so that each session gets its own"
    route = path.removeprefix(f"{participant}.prompt.")
    if route != path and "MagenticAgentExecutor" in kinds:
        keeper = _KEEPERS.get(route, f"the provider {route}")
        return f"keep what {keeper} remembers in the session's state, which a reset renews"
    return next((_REPLAN_FIXES[kind] for kind in kinds if kind in _REPLAN_FIXES), _REPLAN_FIXES["Executor"])


def _keeps_sessions() -> bool:
    release = version("agent-framework-orchestrations").split(".")[:3]
    return tuple(int(part) for part in release if part.isdigit()) < _SESSIONS_RENEWED

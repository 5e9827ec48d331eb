"""The words for each root cause, and its one cure."""

from importlib.metadata import version

from holdover.checks.evidence import Cause, Evidence
from holdover.engine.sides import where
from holdover.prompts import INPUT
from holdover.trackers.instances import RunInfo

_BUILT = "in what was built at {site}"
_BY_OWNER = "look it up by tenant and user, and name them with holdover.scope(...)"
_KEEP_APART = "keep it in the session's state or in ctx.set_state, or file it under the tenant and the conversation"
_OUTSIDE = "reads another task's text from a store such as a file or a database"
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
    "session": (
        "the session at {subject}, made at {site}, serves more than one task",
        "create a session for each conversation",
    ),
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
    "default": ("a default argument, at {site}, is made once and shared by all calls", "default to None"),
    "global": ("a module global, used at {site}, is shared by all runs", _KEEP_APART),
    "cached": ("what the cached function at {site} returns is shared by all runs", _KEEP_APART),
    "closure": ("a variable captured by the function at {site} outlives the task", "create it for each task"),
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
    "duplicate-input": (
        _DUPLICATE,
        'send only the new messages to an agent that has a session; between agents, use context_mode="last_agent"',
    ),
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
    ("responses", "reused-workflow"): "give the host a function that builds a new workflow, not the workflow itself",
    ("invocations", "reused-workflow"): "give the host a function that builds a new workflow, not the workflow itself",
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
_SESSIONS_RENEWED = (1, 3, 2)  # https://github.com/microsoft/agent-framework/issues/9129


def cure(cause: Cause, evidence: Evidence, info: RunInfo) -> tuple[str, str]:
    code = cause.code
    if code == "private-object" and cause.subject.endswith("session"):
        code = "session"
    if info.bare and code in ("from-input", "service-id"):
        code, cause = f"direct-{code}", Cause(code, site=info.stamp.site)
    words, fix = _WORDS[code]
    fix = _HOSTED_FIXES.get((info.host, code), fix)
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
        return (
            'or set reset = "before-task" in its contract'
            if evidence.cause.code != "service-id"
            else "and out of shared code"
        )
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
    workflow = info.instance.ref and info.instance.ref()
    executor = getattr(workflow, "executors", {}).get(participant)
    kinds = [cls.__name__ for part in (getattr(executor, "_agent", None), executor) for cls in type(part).__mro__]
    if "MagenticAgentExecutor" in kinds and "._session" in path and "._workflow" not in path and _keeps_sessions():
        return "upgrade to agent-framework-orchestrations 1.3.2 or later, whose reset renews the session"
    if path.endswith("options.conversation_id") and "MagenticAgentExecutor" in kinds:
        return "take the conversation id out of default_options, so that each session gets its own"
    return next((_REPLAN_FIXES[kind] for kind in kinds if kind in _REPLAN_FIXES), _REPLAN_FIXES["Executor"])


def _keeps_sessions() -> bool:
    release = version("agent-framework-orchestrations").split(".")[:3]
    return tuple(int(part) for part in release if part.isdigit()) < _SESSIONS_RENEWED

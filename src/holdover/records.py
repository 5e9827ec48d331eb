"""What holdover reports: the records that every output renders and the journal stores.

No field ever holds a user's text. Times are seconds since the epoch.
"""

from typing import Final, Literal, get_args

from msgspec import Struct

FORMAT_VERSION: Final = 1
EXIT_FINDINGS: Final = 66

Kind = Literal[
    "carried-state",
    "failed-reset",
    "token-growth",
    "prompt-leak",
    "duplicate-history",
    "service-carryover",
    "contract-breach",
]
Severity = Literal["warning", "critical"]
Answer = Literal["creation", "shared_executors", "carries_forward", "reset", "retention", "review", "evidence"]
Outcome = Literal["completed", "waiting", "failed", "cancelled", "dropped", "blocked"]
Start = Literal["clean", "carried", "unchecked"]

KINDS: Final[tuple[Kind, ...]] = get_args(Kind)
SEVERITIES: Final[tuple[Severity, ...]] = get_args(Severity)
ANSWERS: Final[tuple[Answer, ...]] = get_args(Answer)


class Side(Struct, frozen=True, kw_only=True, gc=False):
    """One end of a leak: the run that wrote, or the run that inherited."""

    run: str  # empty when it was one of several runs and holdover cannot tell which
    task: str
    time: float
    executor: str | None = None
    site: str | None = None  # file:line of the call that started the run
    tenant: str | None = None
    conversation: str | None = None
    label: str | None = None  # the test that made the run, under pytest


class Graph(Struct, frozen=True, gc=False):
    executors: tuple[str, ...]
    edges: tuple[tuple[str, str], ...]


class ReplanCall(Struct, frozen=True, gc=False):
    """An agent's first model call in one plan. Replan 0 is the first plan."""

    agent: str
    replan: int
    input_tokens: int
    estimated: bool = False


class _Record(Struct, frozen=True, kw_only=True, gc=False, tag_field="type"):
    v: int = FORMAT_VERSION
    time: float
    workflow: str


class Finding(_Record, frozen=True, kw_only=True, tag="finding"):
    """One observed leak. Findings with the same `cause_id` have one root cause and one cure."""

    kind: Kind
    severity: Severity
    path: str
    detail: str = ""
    cause_id: str
    cause: str
    fix: str
    executor: str | None = None  # the executor of `workflow` that holds or meets the state
    written: Side | None = None
    inherited: Side
    crossed_tenants: bool = False
    wasted_tokens: int = 0
    estimated: bool = False  # token figures come from the prompt's size, not from the service
    sources: tuple[str, ...] = ()  # duplicate-history: where each copy came from
    answer: Answer | None = None  # contract-breach: the answer that was contradicted
    blocked: bool = False
    trace_id: str | None = None


class RunRecord(_Record, frozen=True, kw_only=True, tag="run"):
    """One run, written when it ends. `time` is its end."""

    run: str
    task: str
    started: float
    outcome: Outcome
    start: Start  # "clean" only if all its state was read and none came from another task
    form: Literal["workflow", "functional", "agent"] = "workflow"
    parent: str | None = None  # the run that this one is nested in
    new_task: bool = True  # false for a nested or resumed run, and for a later turn on the same instance
    instance: str = ""  # the workflow or agent object
    reused: bool = False  # the instance last served another task
    continued: bool = False  # it began on state left by an earlier turn of its own conversation or session
    tenant: str | None = None
    conversation: str | None = None
    site: str | None = None
    built: str | None = None  # file:line where the instance was built
    fingerprint: str = ""
    carried: tuple[str, ...] = ()  # paths written by other tasks and not permitted by the contract
    permitted: tuple[str, ...] = ()  # paths written by other tasks of the tenant, under carries_forward = "tenant"
    allowed: tuple[str, ...] = ()  # the glob of an exception, once for each hit
    shared_executors: tuple[str, ...] = ()  # executors that have also served another workflow instance
    model_calls: int = 0
    replan_calls: tuple[ReplanCall, ...] = ()
    graph: Graph | None = None  # on a workflow's first run in a process, and on runs with findings
    trace_id: str | None = None


class ResetRecord(_Record, frozen=True, kw_only=True, tag="reset"):
    """A reset and its proof: of one Magentic participant, or of a workflow before a task."""

    run: str
    trigger: Literal["replan", "before-task"]
    held: bool
    executors: tuple[str, ...] = ()
    left: tuple[str, ...] = ()  # paths that survived it
    discarded_requests: int = 0  # unanswered requests of an earlier task that it threw away


class ServiceObject(_Record, frozen=True, kw_only=True, tag="service-object"):
    """A conversation or response that the model service stores, written when it is first seen."""

    run: str
    task: str
    id: str  # as the service issued it, or a digest
    object: Literal["conversation", "response"]
    digested: bool = False  # the id does not look service-issued, so only its digest is given
    tenant: str | None = None


Record = Finding | RunRecord | ResetRecord | ServiceObject

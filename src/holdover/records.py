"""What holdover reports: the records that every output renders and the journal stores.

No field ever holds a user's text. Times are seconds since the epoch.
"""

from typing import Final, Literal, get_args

from msgspec import Struct

FORMAT_VERSION: Final = 2
EXIT_FINDINGS: Final = 66
EXIT_UNCHECKED: Final = 67

Kind = Literal[
    "carried-state",
    "failed-reset",
    "token-growth",
    "prompt-leak",
    "output-leak",
    "credential-leak",
    "duplicate-history",
    "service-carryover",
    "contract-breach",
]
Severity = Literal["note", "warning", "critical"]
# Another task's data reached a model, an output or a credential; is in state; or only its write is.
Grade = Literal["flowed", "kept", "changed"]
# Why a finding is only a note.
Lowered = Literal["store", "loaded-once", "not-named", "no-writer", "same-user", "log"]
Reason = Literal[
    "deferred",  # a large collection, which is read in rotation
    "changing",  # another thread was writing to it
    "too-large",
    "too-deep",
    "opaque",  # a library's container whose contents cannot be read
    "long-text",
    "reply",  # a model's reply came in a form that cannot be read
    "framework",  # a hook point or a private field of the framework is missing
    "error",  # holdover failed
    "store",  # the shared store gave no answer
]
READ_LATER = ("deferred", "changing")  # any other reason means that holdover is blind
Answer = Literal["creation", "shared_executors", "carries_forward", "reset", "retention", "review", "evidence"]
Outcome = Literal["completed", "waiting", "failed", "cancelled", "dropped", "blocked"]
Start = Literal["clean", "carried", "unchecked"]
Stored = Literal["conversation", "response", "completion", "remote-conversation"]

KINDS: Final[tuple[Kind, ...]] = get_args(Kind)
FLOWS: Final[tuple[Kind, ...]] = ("prompt-leak", "output-leak", "credential-leak", "service-carryover")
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
    user: str | None = None
    tokens: int = 0  # on the side that wrote: about how much of its text the other side met


class Unchecked(Struct, frozen=True, gc=False):
    """Something that holdover could not read."""

    reason: Reason
    path: str = ""


class Waste(Struct, frozen=True, gc=False):
    """The input tokens that one finding wasted over its whole run."""

    kind: Kind
    cause_id: str
    tokens: int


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
    key: str = ""  # tells apart the keys that digests were made with


class Finding(_Record, frozen=True, kw_only=True, tag="finding"):
    """One observed leak. Findings with the same `cause_id` have one root cause and one cure."""

    kind: Kind
    severity: Severity
    evidence: Grade | None = None  # None for the kinds that are about cost or the contract
    lowered: Lowered | None = None
    score: int | None = None  # in bits, where text was matched
    path: str
    detail: str = ""
    cause_id: str
    cause_code: str = ""  # the sort of cause, the same in every program
    cause: str
    fix: str
    line: str | None = None  # file:line that wrote the state, or of the code that supplied the text
    code: str | None = None  # what that line says, without its longer string literals
    executor: str | None = None  # the executor of `workflow` that holds or meets the state
    written: Side | None = None  # of the other tasks, the one that it is worst to meet
    also_written: tuple[Side, ...] = ()  # each further task whose data was there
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
    start: Start  # "clean" only if nothing was unchecked, and no state but notes came from another task
    form: Literal["workflow", "functional", "agent"] = "workflow"
    parent: str | None = None  # the run that this one is nested in
    new_task: bool = True  # false for a nested or resumed run, and for a later turn on the same instance
    instance: str = ""  # the workflow or agent object
    reused: bool = False  # the instance last served another task
    continued: bool = False  # it began on state left by an earlier turn of its own conversation or session
    tenant: str | None = None
    user: str | None = None
    conversation: str | None = None
    site: str | None = None
    built: str | None = None  # file:line where the instance was built
    fingerprint: str = ""
    carried: tuple[str, ...] = ()  # paths written by other tasks and not permitted by the contract
    permitted: tuple[str, ...] = ()  # paths written by other tasks of the tenant or user, under carries_forward
    allowed: tuple[str, ...] = ()  # the glob of an exception, once for each hit
    shared_executors: tuple[str, ...] = ()  # executors that have also served another workflow instance
    unchecked: tuple[Unchecked, ...] = ()
    model_calls: int = 0
    wasted: tuple[Waste, ...] = ()
    replans: int = 0
    replan_calls: tuple[ReplanCall, ...] = ()
    graph: Graph | None = None  # on a workflow's first run in a process, and on runs with findings
    trace_id: str | None = None


class ResetRecord(_Record, frozen=True, kw_only=True, tag="reset"):
    """A reset and its proof: of one Magentic participant, or of a workflow before a task."""

    run: str
    trigger: Literal["replan", "before-task"]
    held: bool  # nothing was left, and nothing was unchecked
    executors: tuple[str, ...] = ()
    left: tuple[str, ...] = ()  # paths that survived it
    unchecked: tuple[Unchecked, ...] = ()  # with nothing left, these make the reset unproven
    discarded_requests: int = 0  # in format 1 only: unanswered requests of an earlier task that it threw away


class ServiceObject(_Record, frozen=True, kw_only=True, tag="service-object"):
    """A conversation or response that the model service stores, written when it is first seen."""

    run: str
    task: str
    id: str  # as the service issued it, or a digest
    object: Stored
    service: str | None = None  # the base URL of the service that has it, without any password or query
    digested: bool = False  # the id does not look service-issued, so only its digest is given
    tenant: str | None = None
    user: str | None = None


Record = Finding | RunRecord | ResetRecord | ServiceObject

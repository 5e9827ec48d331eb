"""What is known of a run while it lasts, and of a workflow or an agent between its runs."""

import weakref
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

from holdover.contract.model import Contract, Settings
from holdover.detect.tasks import Stamp, Task
from holdover.records import Finding, Graph, Kind, Outcome, Record, ReplanCall
from holdover.state.cells import Place
from holdover.state.fingerprint import Fingerprint
from holdover.state.holders import Holder, Lease, Pins, Site
from holdover.state.parts import Parts
from holdover.state.snapshot import Snapshot

RunForm = Literal["workflow", "functional", "agent"]


class Call(Struct):
    """What the caller passed to start a run. It holds users' text, so it is dropped once the run has begun."""

    site: Site | None = None
    tenant: str | None = None
    conversation: str | None = None
    session: str | None = None
    new_session: bool = False
    service_id: str | None = None  # the service-side conversation that the caller's session names
    texts: list[str] = []
    settings: list[str] = []  # texts in its options: the task has received them, but they may be the program's
    resumes: bool = False
    answers: tuple[str, ...] = ()  # the ids of the requests that it answers
    checkpoint: str | None = None
    pins: Pins = msgspec.field(default_factory=Pins)  # for whatever owns the run to keep


class SessionFacts(Struct):
    """What is known of a session object."""

    unused: bool = False  # it was made in this process, with a new id, and no run has had it
    tenant: str | None = None
    cleared: set[int] = set()


class Cause(NamedTuple):
    key: tuple[object, ...]
    cause: str
    fix: str


class Inherited(NamedTuple):
    """Carried state that a run met, kept to explain what later reaches the model."""

    path: str
    executor: str
    writer: Stamp
    written_by: str | None
    cause: Cause
    text_keys: frozenset[int]


@dataclass(slots=True)
class Said:
    """How often each text was said in a task, by whom. Texts are known by their hashes."""

    counts: dict[int, dict[str | None, int]] = field(default_factory=dict)
    call_ids: set[int] = field(default_factory=set)

    def add(self, key: int, speaker: str | None) -> None:
        if len(self.counts) > 10_000:
            del self.counts[next(iter(self.counts))]
        speakers = self.counts.setdefault(key, {})
        speakers[speaker] = speakers.get(speaker, 0) + 1

    def times(self, key: int, *, but: object = False) -> int:
        return sum(count for speaker, count in self.counts.get(key, {}).items() if speaker != but)


@dataclass(slots=True)
class FirstCall:
    """An agent's first model call in a plan."""

    plan: int
    tokens: int
    characters: int
    context: tuple[tuple[int, int], ...]  # length and hash of each text that providers and instructions gave
    rises: int
    first_tokens: int


@dataclass(slots=True)
class Plans:
    """The resets of a Magentic run, which last across its pauses for review."""

    participants: frozenset[str]
    number: int = 0
    began: float = 0.0
    earlier_replies: set[int] = field(default_factory=set)
    replies: Counter[int] = field(default_factory=Counter)
    given: set[int] = field(default_factory=set)  # what prompts held before any model had said it
    unproven: dict[str, list[str]] = field(default_factory=dict)  # reset, but not yet seen at the model
    failed: dict[str, str] = field(default_factory=dict)  # executor: the path that survived
    first_calls: dict[str, FirstCall] = field(default_factory=dict)


class Instance(Struct, eq=False):
    """A workflow or agent object."""

    id: str
    name: str
    form: RunForm
    built: Site | None
    draw: Callable[[], Graph | None] | None = None
    last: Stamp | None = None
    requests: dict[int, Stamp] = {}
    said: Said | None = None
    plans: Plans | None = None


class View(Struct, eq=False):
    """A run's sight of one root: an executor, the runner, an agent or a session."""

    root: weakref.ref[Any]
    path: str
    snapshot: Snapshot
    fingerprint: Fingerprint | None = None
    unattended: bool = False  # only the framework writes to it, and it may do so after the run has ended
    foreign: bool = False  # another task's marks were seen in it
    contended: bool = False  # other tasks use some of it
    pauses: int = 0  # the run's count of suspensions at the last look

    def place_of(self, holder: Holder) -> Place | None:
        return next((place for place in self.snapshot.places if place.holder is holder), None)


class Visit(Struct, eq=False):
    """One call of a handler."""

    run: "Run"
    executor: str
    views: tuple[View, ...]
    entry: Snapshot
    fingerprint: Fingerprint | None
    witnessed: bool  # nothing but the handler has run since the last look
    steps_left: int  # how many more suspensions are looked at from both sides
    changed: dict[str, None] = {}
    span: Any = None
    task: Any = None  # the asyncio task, if the contract may have to cancel it
    input_from: int | None = None  # where the agent's input begins in its prompt, if the messages do not show it


class Run:
    """One run. Detectors put what they find in `outbox`, and the hooks deliver it."""

    def __init__(self, settings: Settings, instance: Instance, stamp: Stamp, parent: "Run | None", pins: Pins) -> None:
        self.settings = settings
        self.contract: Contract | None = settings.workflow.get(instance.name)
        self.instance = instance
        self.stamp = stamp
        self.task = stamp.task
        self.parent = parent
        self.top: Run | None = parent and (parent.top or parent)
        self.via: str | None = None  # the parent's executor that started it
        self.previous = instance.last
        self.recorded = True  # false for an agent that only fronts a workflow
        self.outcome: Outcome | None = None
        self.span: Any = None
        self.outer_span: Any = None
        self.owns_span = False

        self.views: dict[int, View] = {}
        self.runner: View | None = None
        self.lease = Lease(pins)
        self.parts = Parts()
        self.cleared: set[int] | None = None  # texts in its session's history that earlier turns found clean
        self.pauses = 0
        self.fingerprint: Fingerprint | None = None
        self.messages = 0
        self.sessions: list[str] = []
        self.checkpoint: Any = None  # what was saved, while the restore is still to come

        # Shared with nested runs.
        self.keys: set[str] = parent.keys if parent else set()  # its session ids and scope, as the program has them
        self.own_text: set[int] = parent.own_text if parent else set()
        self.leaked_text: set[int] = parent.leaked_text if parent else set()
        self.said: Said = parent.said if parent else Said()
        self.inherited: list[Inherited] = parent.inherited if parent else []
        self.reported: set[object] = parent.reported if parent else set()
        self.findings: list[Finding] = parent.findings if parent else []

        self.outbox: list[Record] = []
        self.blocked: Finding | None = None
        self.plans: Plans | None = None
        self.carried: dict[str, str] = {}  # path: executor
        self.permitted: dict[str, None] = {}
        self.allowed: list[str] = []
        self.shared_executors: list[str] = []
        self.continued = False
        self.start_unchecked = False
        self.model_calls = 0
        self.replans = 0
        self.replan_calls: list[ReplanCall] = []
        self.wasted: dict[Kind, int] = {}
        self.unchecked: dict[str, int] = {}

    @property
    def reused(self) -> bool:
        return self.previous is not None and not self.task.includes(self.previous.task)

    def permits(self, other: Task) -> bool:
        """Whether the contract lets this run have another task's state."""
        contract = self.contract or (self.top and self.top.contract)
        return bool(contract and contract.carries_forward == "tenant" and self.task.same_tenant(other))

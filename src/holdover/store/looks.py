"""One prompt or output that is to be checked against the store. It refers to none of the program's objects."""

from collections.abc import Callable
from concurrent.futures import Future

from msgspec import Struct

from holdover.checks.evidence import Evidence
from holdover.engine.policy import Verdict
from holdover.events import PromptSent
from holdover.owners import Task
from holdover.text import Match
from holdover.text.search import Searched
from holdover.text.tables import Tables
from holdover.trackers.histories import Turn
from holdover.trackers.service_ids import Conversation


class Account(Struct, eq=False):
    """What the store has still to do for one run."""

    verdict: Verdict  # and not the whole run, which would outlive the young generations of the collector
    deliver: Callable[[], None]
    losses: int  # how often the store had failed when the run began
    names_service_id: bool  # its caller handed one in, with the session
    looks: "dict[Look, None]" = {}
    literals: tuple[str, ...] = ()  # the constants of its code
    streamed: str = ""  # the end of what it has streamed that no model said

    def may_be(self, other: Task) -> bool:
        """Whether the run may be going on with that task, by a link that only another process saw."""
        task = self.verdict.info.task
        return (task.past_unknown or (self.names_service_id and not task.conversation)) and not task.apart(other)


class Look(Struct, eq=False):
    account: Account
    time: float
    executor: str
    prompt: PromptSent | None  # None for an output
    tables: Tables
    size: int = 0  # bytes
    searched: Searched | None = None
    relayed: bool = False
    session: str | None = None
    turns: list[Turn] = []
    service: Conversation | None = None  # as this process has filed an id that it had not met
    local: list[Match] = []  # what this process found by itself
    deferred: list[Evidence] = []  # and has not reported yet
    waiter: Future[None] | None = None  # of a run that is waiting, and can still be stopped
    passed: bool = False  # the run has gone on without waiting
    due: float = 0.0  # by the monotonic clock
    second: bool = False  # it has been looked up once already
    # The results:
    matches: list[Match] = []
    evidence: list[Evidence] = []
    innocent: list[Match] = []  # of the local ones
    public: list[str] = []
    own: set[int] = set()  # where the prompt has messages that the task wrote in another process

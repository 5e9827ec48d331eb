"""What a check saw. The policy makes a finding of it."""

from msgspec import Struct

from holdover.owners import Site, Stamp
from holdover.records import Answer, Grade, Kind, Lowered


class Cause(Struct, frozen=True, gc=False):
    """A root cause. Equal causes have one cure, whose words are the framework's: see framework/cures.py."""

    code: str
    subject: str = ""  # the executor, provider or path that the words name
    site: Site | None = None  # where the subject was built; by default, where the workflow or agent was
    anywhere: bool = False  # it is the same cause in every workflow that meets it


class Origin(Struct, frozen=True, gc=False):
    """One run whose data or write was met."""

    stamp: Stamp
    executor: str | None = None
    time: float | None = None  # of the write; by default, when the run started
    tokens: int = 0


class Evidence(Struct, frozen=True):
    kind: Kind
    path: str
    cause: Cause
    executor: str | None = None
    detail: str = ""
    grade: Grade | None = None  # None for the kinds that are about cost or the contract
    origins: tuple[Origin, ...] = ()
    private: bool = False  # the state belongs to one task by nature, as opposed to being shared on purpose
    lowered: Lowered | None = None
    score: int | None = None
    tokens: int = 0  # what this sighting wastes; the sightings of one run add up
    estimated: bool = False
    sources: tuple[str, ...] = ()
    answer: Answer | None = None
    line: Site | None = None  # the line that wrote the state, or the code that supplied the text
    subject: int | None = None  # tells one piece of state, by whichever path it is reached

    @property
    def is_carried_state(self) -> bool:
        """Whether the run began on it: it is state, or what a reset before the task was to clear."""
        return self.kind == "carried-state" or (self.kind == "failed-reset" and self.cause.code != "replan")

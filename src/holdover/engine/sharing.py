"""What the engine asks of a store that several processes share. The store lies above it, and may be absent."""

from collections.abc import Callable, Iterable
from typing import Protocol

from holdover.checks.evidence import Evidence
from holdover.engine.runs import Run
from holdover.events import OutputSent, PromptSent
from holdover.text import Match
from holdover.text.origins import Origin
from holdover.trackers.service_ids import Conversation

Literals = Callable[[], Iterable[str]]


class Sharing(Protocol):
    """Its methods only queue work. `prompt` and `output` take what this process found by itself, and return the
    part of it to report now: the store reports the rest, unless another process knows it to be innocent."""

    def started(self, run: Run, deliver: Callable[[], None], *, names_service_id: bool) -> None: ...

    def read_literals(self, run: Run, literals: Literals) -> None: ...

    def filed(self, origin: Origin, said: list[bytes], pasteable: bool) -> None: ...

    def published(self, texts: list[str]) -> None: ...

    def turn_taken(self, run: Run, session: str, key: int) -> None: ...

    def service_id(self, run: Run, service_id: str, known: Conversation, event: PromptSent | None = None) -> None: ...

    def prompt(
        self, run: Run, event: PromptSent, session: str | None, matches: list[Match], found: list[Evidence]
    ) -> list[Evidence]: ...

    def output(self, run: Run, event: OutputSent, matches: list[Match], found: list[Evidence]) -> list[Evidence]: ...

    def piece(self, run: Run, executor: str | None, text: str) -> None:
        """Takes a piece of a stream that no model has said, and that a contract may have to stop."""

    def is_asking(self, run: Run) -> bool:
        """Whether there is an answer to wait for."""

    async def answered(self, run: Run) -> None: ...

    def cannot_wait(self, run: Run) -> None:
        """Reports what this process found by itself, since the run is going on."""

    def settle_among_workers(self) -> None:
        """Finishes its checks, in a worker that is being stopped along with the others."""

    def ended(self, run: Run, deliver: Callable[[], None]) -> None:
        """Keeps the run's record back until its checks are done. The rest of the run is let go."""

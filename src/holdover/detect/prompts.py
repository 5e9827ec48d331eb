"""A model call, as the detectors see it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from holdover.detect.provenance import Origin
from holdover.detect.runs import Run
from holdover.state.contents import CHARACTERS_PER_TOKEN

INPUT = "input"


class Piece(NamedTuple):
    """What kind of thing one text in a prompt or a reply is."""

    role: str
    source: str = INPUT  # or the id of the provider that supplied it, or "instructions"
    history: bool = False  # the provider is a history provider
    form: Literal["text", "call", "result", "other"] = "text"
    call_id: str | None = None
    with_call: bool = False  # it is part of a tool's call or result
    relayed: bool = False  # it is input here, but an outer agent loaded it from its history

    @property
    def is_reference(self) -> bool:
        """Whether it is of the sort that documents and examples come in."""
        return not self.history and (self.source != INPUT or self.form == "result")


INSTRUCTIONS = Piece("system", "instructions")


@dataclass(slots=True)
class Prompt:
    """The parts of a prompt in order, the instructions last. It lives only while the call is checked."""

    texts: list[str]
    keys: list[int]
    piece: Callable[[int], Piece]
    sources: Callable[[], list[str]]  # the source of each part of a message, for far less than their pieces cost
    origin: Callable[[int], Origin | None]  # of the text with this key
    literals: Callable[[], set[int]]  # hashes and windows of the texts written in the code that makes the prompt
    service_id: str | None
    last_key: int | None  # of the last message


@dataclass(slots=True)
class Reply:
    texts: list[str]
    pieces: list[Piece]
    service_id: str | None
    response_id: str | None
    input_tokens: int | None
    output_tokens: int | None


@dataclass(slots=True)
class ModelCall:
    """What is kept between a call and its reply. It holds no text."""

    run: Run
    executor: str
    characters: int
    last_key: int | None
    service_key: int | None = None
    planner: Run | None = None  # the Magentic run that it is made in
    participant: str = ""
    first_in_plan: bool = False
    context: tuple[tuple[int, int], ...] = ()
    context_grew: bool = False
    stale_tokens: int = 0  # what it was sent from before the latest reset


def estimated_tokens(characters: int) -> int:
    return -(-characters // CHARACTERS_PER_TOKEN)

"""What goes to a model and what comes back, in no framework's terms."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

INPUT = "input"
CHARACTERS_PER_TOKEN = 4

Form = Literal["text", "call", "result", "other"]


class Piece(Struct, frozen=True, gc=False):
    """What kind of thing one text in a prompt or a reply is."""

    role: str
    source: str = INPUT  # or the id of the provider that supplied it, or "instructions"
    history: bool = False  # the provider is a history provider
    form: Form = "text"
    call_id: str | None = None
    with_call: bool = False  # it is part of a tool's call or result
    relayed: bool = False  # it is input here, but an outer agent loaded it from its history
    tool: str | None = None  # the name of the tool that is called, or that gave the result

    @property
    def is_reference(self) -> bool:
        """Whether it is of the sort that documents and examples come in."""
        return not self.history and (self.source != INPUT or self.form == "result")


INSTRUCTIONS = Piece("system", "instructions")


class Prompt(Struct):
    """The parts of a prompt in order, the instructions last. It lives only while the call is checked."""

    texts: list[str]
    keys: list[int]  # hash() of each text: a string caches its own, so a history that was seen before costs little
    piece: Callable[[int], Piece]
    sources: Callable[[], list[str]]  # the source of each part of a message, for far less than their pieces cost
    service_id: str | None  # the service-side conversation or response that the call continues
    last_key: int | None  # of the last message


class Reply(Struct):
    texts: list[str]
    pieces: list[Piece]
    service_id: str | None
    response_id: str | None
    input_tokens: int | None
    output_tokens: int | None


def estimated_tokens(characters: int) -> int:
    return -(-characters // CHARACTERS_PER_TOKEN)

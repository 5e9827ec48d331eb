"""What this process has to tell the others, and the writes that each fact becomes."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from holdover.owners import Stamp
from holdover.prompts import Piece
from holdover.store import samples
from holdover.store.context import Context
from holdover.store.entries import LINES, SERVICE_IDS, SESSIONS, TURNS, Entry, sealed
from holdover.store.server import CLAIMED, FIRST, LATEST, LIST, PUBLIC, Write
from holdover.text import words
from holdover.text.origins import Origin

_ENTRY_WORDS = 1_000  # a longer text is several entries, so that a chance match fetches little
_SHORTEST_LINE = 12
# What is repeated or fetched stays with whoever had it first.
_RANKS = {"input": LATEST, "claim": CLAIMED, "reply": FIRST, "fetched": FIRST}


class Said(Struct):
    """A task's text: an input, a reply, a claim or what a private source returned."""

    origin: Origin
    said: list[bytes]  # with the words that the origin has blanked
    pasteable: bool
    time: float

    def writes(self, context: Context) -> Iterator[Write]:
        origin, task = self.origin, self.origin.owner.task
        kind, ids, filing = origin.kind, origin.ids, context.naming.of(task)
        whole = samples.whole(words.packed(self.said) if samples.BLANK_ID in ids else ids, result=kind == "fetched")
        context.first_met(whole, task)
        if kind == "claim" and (task.tenant or task.user):
            lists = [filing.owner]
            if whole + lists[0] in context.claimed:
                return
            context.claimed.add(whole + lists[0])
        else:
            lists = [filing.ledger, *(filing.recent if self.pasteable else ())]
        yield Write(lists, LIST + whole + lists[0])
        for at in range(0, len(self.said) if self.pasteable else 0, _ENTRY_WORDS):
            entry = _entry(context, origin, at, self.time)
            name = (samples.whole(whole + entry.ids) if at else whole) + lists[0]
            short = len(self.said) < words.SEED and origin.seeds
            keys = samples.filed_short(self.said) if short else samples.filed(entry.ids, () if at else self.said)
            yield Write([name], sealed(entry))
            yield Write([*keys] if at else [whole, *keys], _RANKS[kind] + name)


class Revised(Struct):
    """An input that a document has shown to the very run that brought it, whole or in part."""

    origin: Origin
    ids: bytes  # as they were at first
    echoed_by: Piece | None

    def writes(self, context: Context) -> Iterator[Write]:
        entry = _entry(context, self.origin, 0, self.origin.owner.time)
        entry.echoed_by = samples.source(self.echoed_by) if self.echoed_by else None
        yield Write([samples.whole(self.ids) + context.naming.of(self.origin.owner.task).ledger], sealed(entry))


def _entry(context: Context, origin: Origin, at: int, time: float) -> Entry:
    entry = context.naming.entry(origin.kind, origin.owner, time + context.server.ahead)
    entry.ids = origin.ids[4 * at : 4 * (at + _ENTRY_WORDS + words.SEED - 1)]
    entry.speaker, entry.first, entry.last = origin.speaker, origin.first - at, origin.last - at
    return entry


class Turn(Struct):
    """A question and its answer, under a session id that the program chose."""

    session: str
    key: int
    owner: Stamp
    time: float

    def writes(self, context: Context) -> Iterator[Write]:
        name = TURNS.of(self.key.to_bytes(8)) + context.naming.of(self.owner.task).owner
        yield Write([name], sealed(context.naming.entry("turn", self.owner, self.time + context.server.ahead)))
        yield Write([SESSIONS.of_text(self.session)], LIST + name)


class ServiceId(Struct):
    id: str
    kind: Literal["issued", "chosen"]
    owner: Stamp
    executor: str
    tokens: int
    time: float

    def writes(self, context: Context) -> Iterator[Write]:
        key = SERVICE_IDS.of_text(self.id)
        entry = context.naming.entry(self.kind, self.owner, self.time + context.server.ahead)
        entry.speaker, entry.last = self.executor, self.tokens
        # Going on with an id does not replace the entry that says who was given it.
        name = SERVICE_IDS.of(key + self.kind.encode()) + context.naming.of(self.owner.task).ledger
        yield Write([name], sealed(entry))
        yield Write([key], (LATEST if self.kind == "issued" else FIRST) + name)


class Public(Struct):
    """Lines that belong to nobody."""

    lines: list[str]

    def writes(self, context: Context) -> Iterator[Write]:
        yield Write([LINES.of_text(line) for line in self.lines if is_shared(line)], PUBLIC)


def is_shared(line: str) -> bool:
    """A shorter line proves too little to be worth a key."""
    return len(line) >= _SHORTEST_LINE


Fact = Said | Revised | Turn | ServiceId | Public

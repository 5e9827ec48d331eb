"""One budget for reading large collections. What it puts off is found late, never lost.

A collection that is new, or has just changed, is read at every look. Once it has stayed the same for a
while it rests: it is read only as runs start, and all the resting collections of a run share one
budget. Work is counted in units of about one built-in value encoded in C.
"""

from collections.abc import Callable, Iterator
from typing import Final

from msgspec import Struct

FIELD = 24  # the work of reading one field of an object
COSTLY = 200  # a collection that takes more work than this is paced
BUDGET = 6_000  # for each run, if that is enough to read everything
_SHARE = 2_000  # if it is not
PAUSE = 100_000  # the most work between two chances for the event loop to run
_EAGER_READINGS = 12
_MOST_EAGER = 1_000_000
_MOST_WATCHED = 4 * BUDGET  # after a change to a larger collection, only that chunk is read again at once
_BURSTS = 4  # to a rotation: skipping ahead in a dict is not free
_MOST_TABLES = 1024
_MOST_STATES = 8
_MOST_CHANGES, _NEWEST = 4, 32
_RESTLESS_AFTER = 4  # states

Probe = tuple[int, int, int]  # a collection's shape, its size and its first item
ReadFrom = Callable[[int], Iterator[tuple[int, int]]]  # from this chunk on, each digest and its work


class Age:
    """How old a change may be."""

    FRESH: Final = 0  # it was made since the last look
    THIS_RUN: Final = 1  # since the last run started
    UNKNOWN: Final = 2


class Round(Struct, eq=False):
    """The looks that are taken at one moment. Each collection is read at most once in it."""

    tables: "Tables"
    starting: bool = False
    contended: bool = False  # runs of several tasks are at this state, and a write may be there only for a moment
    resting: int = 0  # the work of all the resting collections that it has met
    spent: int = 0


class Table(Struct, eq=False):
    """What is known of one large collection. It holds no reference to it."""

    chunks: list[int]
    digest: int
    work: int
    plain: bool
    round: Round
    unread: int = 0  # how many chunks at its end have never been read
    width: int = 1  # the items in a chunk
    eager: int = 0  # work that may be spent on it outside the budget
    credit: int = 0
    cursor: int = 0
    changed: tuple[int, ...] = ()  # the chunks that did so last
    peers: Round | None = None  # the latest start, which tells how many collections share the budget
    complete: bool = True  # the latest reading took in every chunk
    age: int = Age.FRESH  # of whatever has changed since then
    found: int = Age.FRESH  # the age of the change that the latest round found

    def revisit(self, now: Round, read_from: ReadFrom) -> None:
        self.round, self.found = now, Age.FRESH
        if self.eager > 0 and now.spent < PAUSE:
            most = self.eager if self.work > _MOST_WATCHED and not self.unread else PAUSE
            self._read(read_from, min(most, PAUSE - now.spent))
        elif now.starting:
            now.resting += self.work
            sharing = max(self.peers.resting if self.peers else 0, now.resting)
            earned = self.work if sharing <= BUDGET else -(-_SHARE * self.work // sharing)
            self.peers, self.credit = now, min(self.credit + earned, self.work)
            if self.credit >= self.work:
                self.credit = 0
                self._read(read_from, PAUSE)
            elif self.credit >= min(max(self.work // _BURSTS, BUDGET), PAUSE):
                self.credit -= self._read(read_from, self.credit)  # a chunk is read whole, so this may overdraw
            else:
                self.complete, self.age = False, Age.UNKNOWN
        else:
            self.age = self.age or Age.THIS_RUN

    def _read(self, read_from: ReadFrom, most: int) -> int:
        count, first_time = len(self.chunks), self.unread > 0
        at = count - self.unread if first_time else self.cursor
        read, spent, left, changed_at = read_from(at), 0, self.unread or count, None
        while left and spent < most:
            digest, work = next(read)
            if not first_time and digest != self.chunks[at]:  # a first reading finds how things were
                self.digest += digest - self.chunks[at]
                self.found, changed_at = self.age, at
                self.changed = tuple(dict.fromkeys((at, *self.changed)))[:_MOST_CHANGES]
            self.chunks[at], spent, left, at = digest, spent + work, left - 1, (at + 1) % count
            if at == 0 and left:
                read = read_from(0)
        self.unread = left if first_time else 0
        self.cursor, self.complete, self.age = at, not left, Age.UNKNOWN if left else Age.FRESH
        self.eager = self.eager if first_time else max(self.eager - spent, 0)
        if changed_at is not None:  # it may be about to be put back
            self.cursor, self.eager = changed_at, max(self.eager, 2 * self.work if self.work <= _MOST_WATCHED else 1)
        self.round.spent += spent
        return spent


def eager_credit(work: int) -> int:
    return min(_EAGER_READINGS * work, _MOST_EAGER)


class Tables:
    def __init__(self) -> None:
        self.unlimited = False  # read everything at every look
        # For each address, the collection's latest states. Going back to one, by taking out what was put in, is free.
        self.known: dict[int, dict[Probe, Table]] = {}

    def find(self, address: int, probe: Probe) -> Table | None:
        states = self.known[address] = self.known.pop(address)
        table = states.pop(probe, None)
        if table:
            states[probe] = table
        return table

    def changes(self, address: int) -> list[tuple[int, int]]:
        """Where a collection has lately changed: the first item of each stretch, and its length."""
        *earlier, (probe, table) = self.known[address].items()
        grown = [(max(probe[1] - _NEWEST, 0), _NEWEST)] if earlier else []
        return grown + [(at * table.width, table.width) for at in table.changed]

    def restless(self, address: int) -> Table | None:
        """Its latest state, if it is large and changes size all the time, as a cache does."""
        states = self.known[address]
        latest = next(reversed(states.values()))
        return latest if len(states) >= _RESTLESS_AFTER and latest.work > BUDGET else None

    def remember(self, address: int, probe: Probe, table: Table, *, eager: bool) -> None:
        table.eager = eager_credit(table.work) * eager
        table.complete = not table.unread
        table.credit = min(table.work, BUDGET) * (len(self.known) % 16) // 16  # so that their turns are spread out
        states = self.known.setdefault(address, {})
        states[probe] = table
        if len(states) > _MOST_STATES:
            del states[next(iter(states))]
        if len(self.known) > _MOST_TABLES:
            del self.known[next(iter(self.known))]

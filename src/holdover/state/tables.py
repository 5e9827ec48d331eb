"""Pacing for big collections: they are read a part at a time, in rotation, so a change is found late, not lost.

Work is counted in units of about one built-in value encoded in C.
"""

from collections.abc import Callable
from dataclasses import dataclass

HEAVY = 8_000  # a collection that takes more work than this is paced
PAUSE = 220_000  # the most work spent on paced collections in one look at one attribute
_OPENING_CREDIT = 500_000  # a new collection is read in full until this is used up
_CREDIT_PER_LOOK = 600
_BURSTS_PER_ROTATION = 8  # skipping ahead in a dict is not free, so reading is done in bursts
_MOST_TABLES = 256
_MOST_STATES = 8
_RESTLESS_AFTER = 4  # states

Probe = tuple[int, ...]


@dataclass(slots=True, eq=False)
class Table:
    """What is known of one big collection. It holds no reference to it."""

    chunks: list[int]
    digest: int
    work: int
    plain: bool
    look: int
    complete: bool  # the latest look read every chunk
    late: bool = False  # the latest look found a change that may be older than the look before it
    unread: int = 0  # how many chunks at its end have never been read
    cursor: int = 0
    credit: int = _OPENING_CREDIT
    restless: bool = False  # the collection keeps changing size, so its first reading is paced too

    @property
    def _burst(self) -> int:
        return min(self.work // _BURSTS_PER_ROTATION, PAUSE)

    def revisit(self, look: int, read_from: Callable[[int], Callable[[], tuple[int, int]]]) -> None:
        """Reads the chunks that the credit pays for. `read_from(first)` gives each next (digest, work)."""
        was_complete, self.complete, self.late, self.look = self.complete, False, False, look
        self.credit = min(self.credit + _CREDIT_PER_LOOK, _OPENING_CREDIT)
        if self.credit < self._burst and (self.restless or not self.unread):
            return
        if self.unread:
            self._read_on(read_from(len(self.chunks) - self.unread))
            return
        count, spent, changed_at = len(self.chunks), 0, None
        read = read_from(self.cursor)
        for done in range(1, count + 1):
            digest, work = read()
            before, self.chunks[self.cursor] = self.chunks[self.cursor], digest
            if before != digest:
                self.digest += digest - before
                self.late, changed_at = not was_complete, self.cursor
            spent += work
            self.credit -= work
            self.cursor = (self.cursor + 1) % count
            self.complete = done == count
            if self.credit <= 0 or spent >= PAUSE:
                break
            if self.cursor == 0:
                read = read_from(0)
        if changed_at is not None:
            self.cursor, self.credit = changed_at, max(self.credit, self._burst)  # it may be about to be put back

    def _read_on(self, read: Callable[[], tuple[int, int]]) -> None:
        """Goes on with the first reading. What it finds is how things were, so the digest stays as it is."""
        spent = 0
        while self.unread and spent < (self._burst if self.restless else PAUSE):
            self.chunks[-self.unread], work = read()
            self.unread -= 1
            spent += work
        self.credit -= spent * self.restless


# For each address, the collection's latest states. Going back to one, by taking out what was put in, needs no reading.
known: dict[int, dict[Probe, Table]] = {}


def find(address: int, probe: Probe) -> Table | None:
    states = known[address]
    table = states.pop(probe, None)
    if table:
        states[probe] = table
    return table


def stand_in(address: int, probe: Probe, chunks: int, look: int) -> Table | None:
    """For a collection whose size changes all the time, such as a cache: that it changed is enough to know."""
    states = known[address]
    latest = next(reversed(states.values()))
    if len(states) < _RESTLESS_AFTER or latest.work < 4 * HEAVY:
        return None
    table = Table([0] * chunks, hash(probe), latest.work, False, look, False, unread=chunks, credit=0, restless=True)
    remember(address, probe, table)
    return table


def remember(address: int, probe: Probe, table: Table) -> None:
    states = known[address] = known.pop(address, {})
    states[probe] = table
    for entries, most in ((states, _MOST_STATES), (known, _MOST_TABLES)):
        if len(entries) > most:
            del entries[next(iter(entries))]  # type: ignore[arg-type]

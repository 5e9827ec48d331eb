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
_MOST_TABLES = 1024


@dataclass(slots=True, eq=False)
class Table:
    """What is known of one big collection. It holds no reference to it."""

    probe: tuple[int, ...]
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

    def due(self) -> bool:
        self.credit = min(self.credit + _CREDIT_PER_LOOK, _OPENING_CREDIT)
        return self.credit >= min(self.work // _BURSTS_PER_ROTATION, PAUSE)

    def revisit(self, look: int, read_from: Callable[[int], Callable[[], tuple[int, int]]]) -> None:
        """Reads the chunks that the credit pays for. `read_from(first)` gives each next (digest, work)."""
        was_complete, self.complete, self.late, self.look = self.complete, False, False, look
        if self.unread:
            self._read_on(read_from(len(self.chunks) - self.unread))
            return
        if not self.due():
            return
        count, spent, changed_at = len(self.chunks), 0, None
        read = read_from(self.cursor)
        for done in range(1, count + 1):
            digest, work = read()
            before, self.chunks[self.cursor] = self.chunks[self.cursor], digest
            if before != digest:
                self.digest += digest - before
                self.late, changed_at = not was_complete, self.cursor
                self.credit = _OPENING_CREDIT
            spent += work
            self.credit -= work
            self.cursor = (self.cursor + 1) % count
            self.complete = done == count
            if self.credit <= 0 or spent >= PAUSE:
                break
            if self.cursor == 0:
                read = read_from(0)
        if changed_at is not None:
            self.cursor = changed_at  # it may be about to be put back

    def _read_on(self, read: Callable[[], tuple[int, int]]) -> None:
        """Goes on with the first reading. What it finds is how things were, so the digest stays as it is."""
        spent = 0
        while self.unread and spent < PAUSE:
            self.chunks[-self.unread], work = read()
            self.unread -= 1
            spent += work


tables: dict[int, Table] = {}


def remember(address: int, table: Table) -> None:
    tables.pop(address, None)
    tables[address] = table
    if len(tables) > _MOST_TABLES:
        del tables[next(iter(tables))]

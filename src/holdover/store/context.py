"""What the store's thread keeps between one exchange and the next."""

import time
from collections.abc import Generator, Iterable

from holdover.engine.core import Engine
from holdover.owners import Task
from holdover.store.entries import Entry, opened
from holdover.store.naming import Naming
from holdover.store.server import Server
from holdover.text.public import Lines

_MOST_REMEMBERED = 39_000
_REFRESH_SECONDS = 300

# A check yields the keys that it needs next, and finds their values among the answers when it is resumed.
Asking = Generator[Iterable[bytes], None, None]


class Context:
    def __init__(self, engine: Engine) -> None:
        settings = engine.settings
        self.engine, self.server, self.naming = engine, Server(settings), Naming(plain=settings.plain_scope)
        self.answers: dict[bytes, bytes] = {}  # of the current batch; empty for a key that does not exist
        self.public = Lines()  # those that the store knows to be
        self.claimed: set[bytes] = set()  # names that it has been given lately
        self.struck: set[bytes] = set()  # names of entries that have turned up in another task
        self._met: set[int] = set()
        self._period = min(settings.store_expiry_seconds / 4, _REFRESH_SECONDS)
        self._refreshed = time.monotonic()

    def entry(self, name: bytes) -> Entry | None:
        try:
            return opened(value) if (value := self.answers.get(name)) else None
        except ValueError:
            self.server.troubles.add("holds an entry that is damaged")
            return None

    def first_met(self, whole: bytes, owner: Task) -> bool:
        """Whether this process has yet to count a text as its owner's."""
        if (key := hash((whole, owner.tenant, owner.user))) in self._met:
            return False
        if len(self._met) >= _MOST_REMEMBERED:
            self._met.clear()
        self._met.add(key)
        return True

    def refresh(self, *, now: bool = False) -> None:
        """Forgets what the store was told, so that what is still in use is told again before it expires."""
        if now or time.monotonic() - self._refreshed > self._period or len(self.claimed) > _MOST_REMEMBERED:
            self.struck.clear()
            self.public, self.claimed, self._refreshed = Lines(), set(), time.monotonic()
            with self.engine.lock:
                self.engine.inspector.index.tables.public.settled.clear()

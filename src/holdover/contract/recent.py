"""A table that lets a journal of any length be read in bounded memory."""

from typing import Generic, TypeVar

V = TypeVar("V")

REMEMBERED = 100_000


class Recent(Generic[V]):
    """Remembers at least the last `REMEMBERED` keys, and at most twice as many."""

    def __init__(self) -> None:
        self._new: dict[int, V] = {}
        self._old: dict[int, V] = {}

    def get(self, key: int) -> V | None:
        return self._new.get(key) or self._old.get(key)

    def put(self, key: int, value: V) -> None:
        if len(self._new) >= REMEMBERED:
            self._old, self._new = self._new, {}
        self._new[key] = value


class Seen(Recent[bool]):
    def is_new(self, key: int) -> bool:
        """True the first time that it is given a key."""
        if key in self._new or key in self._old:
            return False
        self.put(key, True)
        return True

"""A bounded mapping that survives an exception from a signal handler, which leaves one from cachetools broken."""

from collections import OrderedDict
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(Generic[K, V]):
    """Keeps what was used last. Handlers run only at calls and loops, so none splits a change and its sum."""

    def __init__(self, room: int) -> None:
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._capacity = self._room = room

    @property
    def share_used(self) -> float:
        return 1 - self._room / self._capacity

    def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        if entry is None:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: K, value: V, size: int = 1) -> list[V]:
        """Returns the values that made way for it."""
        entries, dropped = self._entries, []
        before = entries[key][1] if key in entries else 0
        entries[key] = value, size
        self._room += before - size
        entries.move_to_end(key)
        while self._room < 0 and entries:
            oldest, (value, size) = next(iter(entries.items()))
            del entries[oldest]
            self._room += size
            dropped.append(value)
        return dropped

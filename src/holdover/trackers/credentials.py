"""Which tasks brought in each value that could be a key, a token or a header. It keeps hashes only."""

from collections.abc import Iterable
from itertools import islice

from holdover.owners import Stamp
from holdover.recent import Recent

_MOST_VALUES = 5_000
_MOST_FROM_ONE_RUN = 64
_MOST_OWNERS = 4
_LONGEST = 8_192
_SHORTEST_CLAIMED = 20  # a record is full of single words, and a header may have the same by chance


def key_of(value: str) -> int | None:
    """The same for a token and for a header such as "Bearer TOKEN". None for what is neither."""
    words = value.split(maxsplit=2) if len(value) <= _LONGEST else ()
    return hash(words[-1]) if 0 < len(words) <= 2 else None


class Credentials:
    def __init__(self) -> None:
        # No owners means that it is the program's own.
        self._owners: Recent[int, tuple[Stamp, ...]] = Recent(_MOST_VALUES)
        self.any_brought = False

    def brought(self, stamp: Stamp, values: Iterable[str]) -> None:
        for key in filter(None, map(key_of, islice(values, _MOST_FROM_ONE_RUN))):
            owners = self._owners.get(key)
            if owners != ():
                self._owners.put(key, (*(owners or ())[1 - _MOST_OWNERS :], stamp))
                self.any_brought = True

    def claimed(self, stamp: Stamp, values: Iterable[str]) -> None:
        self.brought(stamp, (value for value in values if len(value) >= _SHORTEST_CLAIMED))

    def owners(self, value: str) -> tuple[Stamp, ...]:
        """A credential that is met before any task has brought it in is the program's from then on."""
        key = key_of(value)
        owners = self._owners.get(key) if key else ()
        if key and owners is None:
            self._owners.put(key, ())
        return owners or ()

"""The text that belongs to nobody, and how often each source shows text that belongs to somebody."""

from collections.abc import Iterable
from math import log2

from holdover.recent import Recent
from holdover.text.origins import Scan
from holdover.text.words import Allowance, split

LINES = 19_000  # in each generation; just under a size at which a set grows
_MOST_AT_ONCE = 2_000  # so that one document cannot push out all the others
_DOCUMENT_SEEDS = 20_000
_OFTEN = 0.25  # no memory matches every time: much of what it shows is small talk
_RECENT_LINES, _WEIGHT, _LEAST_PRIOR, _MOST_PRIOR = 2_000, 1.5, -15.0, 3.0


class Lines:
    """Hashes of lines. One that is met again is kept apart from the flood of those that are met once."""

    def __init__(self) -> None:
        self.settled: set[int] = set()  # texts that are all public lines, and need no search
        self._once: list[set[int]] = [set(), set()]
        self._again: list[set[int]] = [set(), set()]

    def add(self, keys: list[int]) -> None:
        self._put(self._once, keys)

    def settle(self, key: int) -> None:
        if len(self.settled) >= _MOST_AT_ONCE:
            self.settled.clear()
        self.settled.add(key)

    def among(self, keys: Iterable[int]) -> set[int]:
        """Those that are public, which are then kept for longer."""
        asked = set(keys)
        found = asked & self._again[0]
        if older := (asked & self._again[1] | asked & self._once[0] | asked & self._once[1]) - found:
            self._put(self._again, list(older))
        return found | older

    def _put(self, generations: list[set[int]], keys: list[int]) -> None:
        keys = keys[:_MOST_AT_ONCE]
        if len(generations[0]) + len(keys) > LINES:
            generations[:] = set(), generations[0]
            self.settled.clear()  # so that their lines are met again
        generations[0].update(keys)


class Sources:
    """An FAQ seldom shows a line that some task has said. A memory that leaks often does."""

    def __init__(self) -> None:
        self._counts: Recent[int, tuple[float, float]] = Recent(1_000)

    def note(self, source: int, new: int, matched: int) -> None:
        counts = self._counts.get(source) or (0, 0)
        fade = min(_RECENT_LINES / (counts[0] + 1), 1)
        self._counts.put(source, (counts[0] * fade + new + matched, counts[1] * fade + matched))

    def prior(self, source: int) -> float:
        """The log of the share of its new lines that matched, or a little over nothing if it keeps leaking."""
        new, matched = self._counts.get(source) or (0, 0)
        share = (matched + 4) / (new + 4)
        if share < _OFTEN:
            return max(_WEIGHT * log2(share), _LEAST_PRIOR)
        return min(matched / 4, _MOST_PRIOR)


class Documents:
    """The seeds of the instructions and documents that are in constant use, which a reply may quote."""

    def __init__(self) -> None:
        self._seeds: Recent[int, frozenset[int]] = Recent(_DOCUMENT_SEEDS)

    def seeds(self, text: str, allowance: Allowance) -> frozenset[int]:
        known = self._seeds.get(hash(text))
        if known is None:
            known = frozenset(Scan(split(allowance.take(text), None)).keys)
            if not allowance.cut and len(known) + 20 <= _DOCUMENT_SEEDS:
                self._seeds.put(hash(text), known, len(known) + 20)
        return known

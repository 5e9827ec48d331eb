"""The texts that tasks own, as numbers, and how to find them again among other words."""

from array import array
from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from itertools import compress, count, filterfalse, repeat
from typing import Literal, NamedTuple

from msgspec import Struct

from holdover.owners import Stamp, Task
from holdover.text.rarity import first_guess
from holdover.text.words import SEED, identifiers, packed, seeds, word_id

Kind = Literal["input", "reply", "fetched", "claim"]

BLANK = 0  # in place of a word that the text only quotes
SHARE = 8  # one task fills at most an eighth of a shelf
_DENSE_WORDS, _STEP = 12, 5  # past its first words a text is sampled: any eight words in a row hold a seed
_LENGTHS, _PERCENT = (64, 1_000), (62, 20, 18)  # texts of up to so many words have so much of a shelf
_LONG_SCAN = 2_000  # words, above which every second seed is looked up
_MOST_HITS = 1_000  # lone ones that are followed in a long scan
_ORIGIN_BYTES, _SEED_BYTES = 900, 110  # with their share of the tables


class Ledger(Struct, eq=False):
    """What the index holds of one task."""

    task: Task
    origins: "dict[int, Origin]" = {}
    size: int = 0
    cleared: bytes = b""  # the keys of the messages in its last prompt that held nothing of another task's

    def said(self, most: int) -> bytes:
        """The ids of its latest words, about `most` of them."""
        found = []
        for origin in reversed(self.origins.values()):
            found.append(origin.ids)
            if (most := most - len(origin.ids) // 4) < 0:
                break
        return b"".join(found)


class Origin(Struct, eq=False):
    """One text of one task."""

    key: int  # hash() of the text
    ids: bytes  # of its words
    kind: Kind
    owner: Stamp
    ledger: Ledger
    speaker: str | None = None
    seeds: Sequence[int] = ()
    first: int = 0  # the words before this one are blank
    last: int = 0  # and so are those from this one on
    others: tuple[Stamp, ...] = ()  # the last few who had the same text before
    met: bool = False  # it has turned up in another task, and counted against the source that showed it
    echoed_by: int | None = None  # the source that showed it to the very run that brought it

    def is_for(self, owner: Stamp, task: Task) -> bool:
        """Whether the text, as one of its owners has it, is this task's own."""
        if self.kind == "claim" and (owner.task.tenant or owner.task.user):
            return owner.task.tenant in (None, task.tenant) and owner.task.user in (None, task.user)
        return task.includes(owner.task)

    @property
    def size(self) -> int:
        return _ORIGIN_BYTES + len(self.ids) + _SEED_BYTES * len(self.seeds)


class Span(NamedTuple):
    """Words in a row that are also in an origin, where they begin at `offset`."""

    origin: Origin
    start: int
    end: int
    offset: int

    @property
    def loose_ends(self) -> int:
        """At how many of its two ends the origin goes on."""
        return (self.offset > self.origin.first) + (self.offset + self.end - self.start < self.origin.last)


def seeds_of(words: list[bytes], blanks: Sequence[int] = (), least: float = 0) -> "array[int]":
    """The keys to file a text under. `blanks` are its ids, if some of them are blank.

    A text that is shorter than a seed goes under its rarest word, if it is worth at `least` so many bits.
    """
    if len(words) < SEED:
        telling = words and not blanks and sum(map(first_guess, words)) >= least
        return array("q", [hash(max(words, key=first_guess))] if telling else [])
    keys = list(map(hash, seeds(words[: _DENSE_WORDS + SEED - 1])))
    filled_in: list[int] = []
    if len(words) >= _DENSE_WORDS + SEED:
        keys += map(hash, seeds(words[_DENSE_WORDS:], _STEP))
        # A template's other seeds lead to whoever used it last. Of two in a row, a long scan has one.
        filled_in = [at - SEED + step for at in identifiers(words, _DENSE_WORDS) for step in (1, 2)]
        filled_in = [at for at in filled_in if at + SEED <= len(words)]
    if blanks:
        starts = [*range(_DENSE_WORDS), *range(_DENSE_WORDS, len(words), _STEP)]
        keys = [key for key, at in zip(keys, starts, strict=False) if BLANK not in blanks[at : at + SEED]]
    keys += [hash(tuple(words[at : at + SEED])) for at in filled_in if BLANK not in blanks[at : at + SEED]]
    return array("q", keys)


class Scan:
    """Words to look up, with their seeds."""

    __slots__ = ("keys", "step", "words")

    def __init__(self, words: list[bytes], *, thorough: bool = False) -> None:
        self.words = words
        self.step = 1 if thorough or len(words) <= _LONG_SCAN else 2
        self.keys = list(map(hash, seeds(words, self.step)))


class Shelf:
    """Origins, the oldest of which make way for new ones. Long texts push out only long ones."""

    def __init__(self, size: int) -> None:
        self.whole: dict[int, Origin] = {}
        self._by_seed: dict[int, Origin] = {}
        self._by_word: dict[int, Origin] = {}  # the texts that are shorter than a seed
        self._unfiled: dict[Origin, bool] = {}  # until the next search; with whether each takes over its seeds
        self._queues: list[OrderedDict[Origin, None]] = [OrderedDict() for _ in _PERCENT]
        self._room = [size * percent // 100 for percent in _PERCENT]
        self._share = size // SHARE

    def add(self, origin: Origin) -> None:
        """A signal handler may raise at any point, so an origin joins its queue first and leaves it last."""
        ledger, length, size = origin.ledger, bisect_left(_LENGTHS, len(origin.ids) // 4), origin.size
        if again := ledger.origins.get(origin.key):
            self._remove(again)
        while ledger.origins and ledger.size + size > self._share:
            self._remove(next(iter(ledger.origins.values())))
        queue = self._queues[length]
        while queue and self._room[length] < size:
            self._remove(next(iter(queue)))
        queue[origin] = None
        self._room[length] -= size
        ledger.size += size
        # What a model repeats stays with whoever said it first.
        self._unfiled[origin] = origin.kind != "reply" or origin.key in self.whole
        ledger.origins[origin.key] = self.whole[origin.key] = origin

    def _file(self) -> None:
        """Many services seldom search, as their prompts hold only their own tasks' text."""
        for origin, takes_over in list(self._unfiled.items()):
            table = self._table_of(origin)
            table.update(zip(origin.seeds if takes_over else filterfalse(table.get, origin.seeds), repeat(origin)))
            del self._unfiled[origin]

    def _table_of(self, origin: Origin) -> dict[int, Origin]:
        return self._by_word if len(origin.ids) < 4 * SEED else self._by_seed

    def _remove(self, origin: Origin) -> None:
        length, size, table = bisect_left(_LENGTHS, len(origin.ids) // 4), origin.size, self._table_of(origin)
        for key in origin.seeds if self._unfiled.pop(origin, None) is None else ():
            if table.get(key) is origin:
                del table[key]
        for by_key in (self.whole, origin.ledger.origins):
            if by_key.get(origin.key) is origin:
                del by_key[origin.key]
        if origin in self._queues[length]:
            del self._queues[length][origin]
            self._room[length] += size
            origin.ledger.size -= size

    def spans(self, scan: Scan) -> Iterator[Span]:
        """Each seed that is on the shelf, grown to as many words as its origin has in common with the scan."""
        words, keys, step = scan.words, scan.keys, scan.step
        if self._unfiled:
            self._file()
        if self._by_seed and (hits := list(compress(count(), map(self._by_seed.__contains__, keys)))):
            found = {at * step: self._by_seed[keys[at]] for at in hits}
            yield from _spans(_likeliest(found, scan) if step > 1 else found, words, SEED)
        if self._by_word:
            places = compress(count(), map(self._by_word.__contains__, map(hash, words)))
            yield from _spans({at: self._by_word[hash(words[at])] for at in places}, words, 1)


def _likeliest(hits: dict[int, Origin], scan: Scan) -> dict[int, Origin]:
    """Of too many hits, most are stock phrases. Those that go on come first, then those with the longest words."""
    if len(hits) <= _MOST_HITS:
        return hits
    words, step = scan.words, scan.step
    going_on = [at for at, origin in hits.items() if hits.get(at + step) is origin]
    first_of_each = {scan.keys[at // step]: at for at in reversed(hits)}.values()
    longest = sorted(first_of_each, key=lambda at: len(b"".join(words[at : at + SEED])))[-_MOST_HITS:]
    return {at: hits[at] for at in sorted({*going_on, *longest})}


def _spans(hits: dict[int, Origin], words: list[bytes], width: int) -> Iterator[Span]:
    reached: dict[Origin, int] = {}
    for at, origin in hits.items():
        if at >= reached.get(origin, 0) and (span := _grown(origin, words, at, width)):
            reached[origin] = span.end - width + 1
            yield span


def _grown(origin: Origin, words: list[bytes], at: int, width: int) -> Span | None:
    offset, misaligned = divmod(origin.ids.find(packed(words[at : at + width])), 4)
    if misaligned:  # or not there, if some of its words have been blanked since it was filed
        left = (each for each in range(at, at + width) if width > 1 and packed([words[each]]) in origin.ids)
        return next((_grown(origin, words, each, 1) for each in left), None)
    theirs, shift = memoryview(origin.ids).cast("I"), offset - at
    start, end, first, last = at, at + width, max(0, -shift), min(len(words), len(theirs) - shift)
    while start > first and theirs[start - 1 + shift] in (word_id(words[start - 1]), BLANK):
        start -= 1
    while end < last and theirs[end + shift] in (word_id(words[end]), BLANK):
        end += 1
    return Span(origin, start, end, start + shift)

"""Which task brought each text in. The tables hold hashes only, and are bounded.

Each table has two generations. When the newer is full the older is dropped, so the horizon is at
least one generation: the latest 16,000 messages whole, and the latest 170,000 words when pasted.
"""

from collections.abc import Collection, Iterable
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from holdover.detect import words
from holdover.detect.tasks import Stamp, Task

V = TypeVar("V")

_MOST_OWNERS = 4
_MOST_ANCHORS_TRIED = 64  # in one text
# Just under the sizes at which a dict doubles.
WHOLE_TEXTS, WINDOWS, PROGRAM_WINDOWS = 16_000, 170_000, 85_000


class Generations(Generic[V]):
    __slots__ = ("_size", "new", "old")

    def __init__(self, size: int) -> None:
        self._size = size
        self.new: dict[int, V] = {}
        self.old: dict[int, V] = {}

    def get(self, key: int) -> V | None:
        return self.new.get(key) or self.old.get(key)

    def among(self, keys: Collection[int]) -> dict[int, V]:
        found = {}
        for table in (self.old, self.new):
            for key in table.keys() & keys if table else ():
                found[key] = table[key]
        return found

    def without(self, keys: set[int]) -> set[int]:
        return keys.difference(self.new).difference(self.old) if self.old else keys.difference(self.new)

    def put(self, entries: dict[int, V]) -> None:
        if len(self.new) + len(entries) > self._size:
            self.old, self.new = self.new, {}
        self.new.update(entries)


class Origin(Struct, eq=False, gc=False):
    """Where a text came from, and how telling it is to meet it again.

    It is hidden from the garbage collector, which then has no need to go through the tables.
    """

    key: int  # the hash of the whole text
    owners: tuple[Stamp, ...]
    speaker: str | None  # the executor whose model said it; None if it came in with a run
    from_model: bool
    needed: int  # windows in a row that make a paste of it
    distinctive: bool  # too long or too particular for two people to say independently
    identifier: bool
    common: bool = False  # more tasks said it than are listed
    derived: bool = False  # the program made it out of a task's text, so only its windows are evidence
    repeated: bool = False  # it was said more than once, by whichever tasks

    def is_of(self, task: Task) -> bool:
        return any(task.includes(owner.task) for owner in self.owners)

    def is_private_before(self, stamp: Stamp) -> bool:
        """Whether it names something, and an earlier run had said it. Shown to this run, it is a memory."""
        return self.identifier and self.owners[0] is not stamp

    def also_of(self, stamp: Stamp) -> "Origin":
        if self.is_of(stamp.task):
            return self
        owners = (*self.owners[1 - _MOST_OWNERS :], stamp)
        common = self.common or len(self.owners) >= _MOST_OWNERS
        return replace(self, owners=owners, common=common, repeated=True)


class Phrase(NamedTuple):
    """A task's text that is shorter than a window, found among the words of another text."""

    key: int
    origin: Origin
    start: int
    end: int


def origin_of(text: str, window_count: int, stamp: Stamp, speaker: str | None, *, from_model: bool) -> Origin:
    scale = words.tokens_per_word(text)
    length = window_count + words.WINDOW - 1
    identifier = words.has_identifier(text)
    # Models repeat stock phrases, so more of their words must match: half the text, within these bounds.
    least, most = (8 * scale, 16 * scale) if from_model else (min(length, 7 * scale), 10 * scale)
    needed = max(least, 5 * scale, min(length // 2, most)) - words.WINDOW + 1
    question = text[-1:] in "?\uff1f"
    long_words = length >= 8 and len(text) >= 70 and not text.isascii()  # some languages need fewer words
    distinctive = identifier or (length >= 20 * scale if question else length >= 12 * scale or long_words)
    return Origin(hash(text), (stamp,), speaker, from_model, needed, distinctive, identifier)


class Provenance:
    def __init__(self) -> None:
        self.wholes: Generations[Origin] = Generations(WHOLE_TEXTS)
        self.windows: Generations[Origin] = Generations(WINDOWS)
        # What prompts held that no task had brought in: instructions, templates, documents. Whole texts
        # and their windows share one table, so that they are forgotten together.
        self.program: Generations[bool] = Generations(PROGRAM_WINDOWS)
        # A phrase is filed as if it were a window, and is looked for only around its longest word.
        self._anchors: Generations[bool] = Generations(WHOLE_TEXTS)

    def bring(
        self,
        text: str,
        stamp: Stamp,
        own: set[int],
        *,
        speaker: str | None = None,
        from_model: bool = False,
        pasteable: bool = True,
        leaked: Collection[int] = (),
    ) -> None:
        """Notes that a task received or produced a text. What it only echoes of `leaked` stays the other task's."""
        key = hash(text)
        known = self.wholes.get(key)
        if known:
            known.repeated = True
        if key in own or not words.is_substantial(text) or self.program.get(key):
            return
        own.add(key)
        said = words.split(text) if pasteable else []
        found = words.windows_of(said)
        fresh = self.program.without(set(found))
        if found and not fresh:
            return  # it only quotes the program
        if said and not found and not from_model:
            self._anchors.put({hash(max(said, key=len)): True})
            fresh.add(hash(tuple(said)))
        if leaked:
            fresh.difference_update(leaked)
        own |= fresh
        origin = origin_of(text, len(found), stamp, speaker, from_model=from_model)
        if key not in leaked:
            self.wholes.put({key: known.also_of(stamp) if known and not known.derived else origin})
        entries = dict.fromkeys(fresh, origin)
        if shared := self.windows.among(fresh):
            joined = {other: other.also_of(stamp) for other in set(shared.values())}
            entries.update(zip(shared, map(joined.__getitem__, shared.values()), strict=True))
        self.windows.put(entries)

    def phrases_in(self, said: list[bytes]) -> list[Phrase]:
        anchors = self._anchors.among(list(map(hash, said))) if self._anchors.new else None
        if not anchors:
            return []
        places = [at for at, word in enumerate(said) if hash(word) in anchors][:_MOST_ANCHORS_TRIED]
        spans = {
            (start, start + length)
            for at in places
            for length in range(1, words.WINDOW)
            for start in range(max(at - length + 1, 0), min(at, len(said) - length) + 1)
        }
        keyed = [(hash(tuple(said[start:end])), start, end) for start, end in sorted(spans)]
        return [
            Phrase(key, origin, start, end)
            for key, start, end in keyed
            if (origin := self.windows.get(key)) and not self.program.get(key)
        ]

    def made_by(self, key: int, stamp: Stamp, origin: Origin) -> None:
        """Notes a whole text that the program built for a task, so that its later turns need not read it again."""
        known = self.wholes.get(key)
        self.wholes.put({key: known.also_of(stamp) if known else replace(origin, owners=(stamp,))})

    def is_programs(self, keys: Iterable[int]) -> None:
        self.program.put(dict.fromkeys(keys, True))

    def holds_text_of(self, texts: list[str], task: Task) -> bool:
        """Whether any of these texts holds something that this task, and no other, brought in."""
        for text in texts:
            if words.is_substantial(text):
                whole = self.wholes.get(hash(text))
                origins = {whole} if whole else set(self.windows.among(words.windows(text)).values())
                if any(len(origin.owners) == 1 and origin.is_of(task) for origin in origins):
                    return True
        return False

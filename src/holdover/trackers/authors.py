"""A run as the author of state, and telling whose data a value holds."""

import re
from collections.abc import Iterable, Sequence, Set
from itertools import islice

from msgspec import Struct

from holdover.owners import Stamp
from holdover.recent import Recent
from holdover.state import code, source
from holdover.state.contents import Contents, contents
from holdover.state.pacing import Tables
from holdover.state.snapshots import Code
from holdover.state.source import Line
from holdover.text import TextIndex
from holdover.trackers.instances import Instance

_MOST_GIVEN = 256
_MOST_READ, _MOST_AT_A_GLANCE = 2_000, 100  # objects of one value
_MOSTLY = 0.8  # of a value's text: a match leaves out its punctuation
_MOST_CODE = 512
_TELLING_NUMBER = 1_000_000  # no counter or limit is likely to equal one that a task was given
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.+Z-]+")


class Author(Struct, eq=False):
    """What is kept of a run for as long as something that it wrote is remembered. It holds hashes, and no values."""

    stamp: Stamp
    instance: Instance | None = None  # of the outermost run of its task
    given: set[int] = set()  # its arguments, and what its models said
    names: set[int] = set()  # its scope, options and ids, which other tasks may have as well
    code: list[Code] = []
    live: bool = False
    lingers: bool = False  # it left tasks or threads going

    def give(self, values: Iterable[object]) -> None:
        self.given.update(islice(map(hash, filter(None, values)), max(_MOST_GIVEN - len(self.given), 0)))

    def name(self, values: Iterable[str | None]) -> None:
        self.names.update(islice(map(hash, filter(None, values)), max(_MOST_GIVEN - len(self.names), 0)))


class Holding(Struct):
    """That a value holds one author's data."""

    author: Author
    score: float | None = None
    characters: int = 0
    texts: frozenset[int] = frozenset()  # the index's ids of the texts that matched


class Inspector:
    def __init__(self, index: TextIndex, tables: Tables) -> None:
        self.index, self.tables = index, tables
        self._lines: Recent[tuple[object, ...], tuple[list[Line] | None, list[Code]]] = Recent(_MOST_CODE)

    def lines(self, author: Author, field: str) -> list[Line] | None:
        """The lines of the author's code that may write a field, or None if that cannot be told."""
        key = (field, *(id(part) for each in author.code for part in (*each.functions, *each.classes)))
        known = self._lines.get(key)
        if known is None:
            bodies = {id(body): body for each in author.code for body in each.bodies()}
            found = source.lines_writing(list(bodies.values()), field) if author.code else None
            known = found, list(author.code)  # which keeps the addresses in the key from being reused
            self._lines.put(key, known)
        return known[0]

    def read(self, value: object, field: str, writer: Author | None, *, private: bool) -> Contents:
        """What a value holds, apart from what is filed in stores."""

        def may_be_store(name: str) -> bool:
            # A mapping that a task was handed, and that is kept whole, is that task's data whatever its keys.
            lines = self.lines(writer, field) if writer else None
            return not any(line.name == name and line.rebinds and line.from_arguments for line in lines or ())

        return contents(value, _MOST_READ, field, None if private else may_be_store, self.tables)

    @staticmethod
    def glance(value: object, field: str) -> Contents:
        """What a small value holds, unless it is a store."""
        return contents(value, _MOST_AT_A_GLANCE, field, lambda _: True)

    def whoever(self, found: Contents, like: Author) -> list[Author]:
        """For a write that was found late: any runs whose text is where code like this run's puts its arguments.

        Text that is anywhere else may have been there first, and have been quoted.
        """
        names = {name for name in set(found.names) if any(each.from_arguments for each in self.lines(like, name) or ())}
        texts = [text for text, name in zip(found.texts, found.names, strict=True) if name in names]
        return [Author(match.owner) for match in self.index.in_state(texts)] if texts else []

    def holdings(
        self, found: Contents, authors: Sequence[Author], field: str, writer: Author | None, own: Set[int] = frozenset()
    ) -> list[Holding]:
        """Which of these authors have data there: text that matches, a value that they were given, or one that
        the `writer`'s code made from its arguments. Values whose hashes are `own` to whoever asks tell nothing."""
        texts = [text for text in (*found.texts, *found.keys) if text and hash(text) not in own]
        if not texts and not found.numbers:
            return []
        matches = self.index.in_state(texts, [author.stamp for author in authors]) if texts else []
        held = {}
        for author in authors:
            if match := next((each for each in matches if author.stamp.task.includes(each.owner.task)), None):
                held[author] = Holding(author, match.score, match.characters, match.origins)
            elif equal := [text for text in texts if _was_given(author, text) and not code.is_constant(text)]:
                held[author] = Holding(author, None, sum(map(len, equal)))
        large = {hash(number) for number in found.numbers if type(number) is int and number >= _TELLING_NUMBER}
        held |= {author: Holding(author) for author in authors if author not in held and large & author.given - own}
        matched = sum(each.characters for each in held.values())
        explained = matched > _MOSTLY * sum(len(text) for text in texts if not code.is_constant(text))
        if (
            writer
            and writer in authors
            and writer not in held
            and not explained
            and self._made(found, field, writer, own)
        ):
            held[writer] = Holding(writer)
        return list(held.values())

    def _made(self, found: Contents, field: str, writer: Author, own: Set[int]) -> bool:
        """Numbers and constants turn up by chance, so they must also equal what the writer was given."""
        names = {
            name
            for text, name in zip(found.texts, found.names, strict=True)
            if text
            and hash(text) not in own
            and (not (code.is_constant(text) or _TIMESTAMP.fullmatch(text)) or _was_given(writer, text))
        }
        names.update([field] * bool(found.keys))
        number = not writer.given.isdisjoint(map(hash, found.numbers))
        lines = self.lines(writer, field) if names or number else None
        unexplained = names - {line.name for line in lines or () if line.name != field}
        return any(
            (unexplained if line.name == field else line.name in names) or (number and not line.adds_up)
            for line in lines or ()
            if line.from_arguments
        )


def _was_given(author: Author, text: str) -> bool:
    return hash(text) in author.given or hash(text) in author.names

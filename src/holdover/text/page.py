"""The texts of one prompt or output as one run of words, and which of their lines are public."""

from bisect import bisect_right
from collections import Counter
from functools import cached_property

from msgspec import Struct

from holdover.prompts import Piece
from holdover.text import words
from holdover.text.origins import Span
from holdover.text.tables import Tables

CALLER = "caller"  # the role of an output
_SENTENCE = 30  # characters


class Shown(Struct):
    """One text that is searched."""

    at: int
    text: str
    piece: Piece
    private: bool = False  # it comes from a private source
    lines: range = range(0)  # where it is on the page
    familiar: bool = False  # some of its lines are public
    trimmed: bool = False  # and those are left off the page
    cut: bool = False
    leaked: bool = False
    matched: bool = False  # it holds some task's text, this one's included

    @property
    def source(self) -> int:
        piece = self.piece
        return hash((piece.source, piece.role == CALLER, piece.tool if piece.form == "result" else None))

    @property
    def is_past(self) -> bool:
        return self.piece.history or self.piece.relayed

    @property
    def may_be_public(self) -> bool:
        return not (self.is_past or self.private)


def content(text: str, piece: Piece) -> str:
    """The text without the id of its call and the name of its tool, which are nobody's words."""
    if piece.call_id:
        text = text.removeprefix(piece.call_id).lstrip()
    return text.removeprefix(piece.tool) if piece.tool and piece.form == "call" else text


def in_order(shown: list[Shown]) -> list[Shown]:
    """Documents come last. If any text is cut off, let it be the longest of them."""
    return sorted(shown, key=lambda each: (each.piece.is_reference, len(each.text)))


def sentences(lines: list[str]) -> int:
    """A clock or a name in each prompt says nothing of what else its source may show."""
    return sum(map(_SENTENCE.__lt__, map(len, lines)))


class Page:
    def __init__(self, tables: Tables, shown: list[Shown]) -> None:
        self._tables = tables
        self.shown = in_order(shown)
        self._lines: list[str] = []
        self._places: list[Shown] = []  # of each line
        self._public: set[int] = set()
        self._matched: set[int] = set()
        self._pauses: dict[int, set[int]] = {}
        allowance, texts = tables.allowance(), []
        for each in self.shown:
            if each.piece.form != "other":
                texts.append(self._add(each, allowance.take(content(each.text, each.piece))))
                each.cut = allowance.cut
        self.cut = allowance.cut
        self.scan, self.spans = tables.scan("\n".join(filter(None, texts)))

    def _add(self, each: Shown, text: str) -> str:
        """Returns as much of the text as is to be searched."""
        lines = words.lines(text)
        if each.may_be_public and (public := self._tables.public.among(map(hash, lines))):
            self._public |= public
            each.familiar = True
            fresh = [line for line in lines if hash(line) not in public]
            # Only a claim can match a public line. A few of them are left in, to keep the text in one piece.
            if not self._tables.claims and sum(map(len, fresh)) * 2 < len(each.text):
                lines, text, each.trimmed = fresh, "\n".join(fresh), True
        each.lines = range(len(self._lines), len(self._lines) + len(lines))
        self._lines += lines
        self._places += [each] * len(lines)
        return text

    @cached_property
    def _ends(self) -> list[int]:
        return words.line_ends("\n".join(self._lines))

    def _line(self, word: int) -> int:
        return min(bisect_right(self._ends, word), len(self._lines) - 1)

    def place(self, span: Span) -> Shown:
        return self._places[self._line(span.start)]

    def public_words(self, span: Span) -> list[bool]:
        """For each word of a span, whether its line is public."""
        found: list[bool] = []
        for line in self._lines_of(span):
            public = self._places[line].may_be_public and hash(self._lines[line]) in self._public
            found += [public] * (min(self._ends[line], span.end) - span.start - len(found))
        return found

    def _lines_of(self, span: Span) -> range:
        return range(self._line(span.start), self._line(span.end - 1) + 1)

    def runs_on(self, word: int) -> bool:
        """Whether nothing but a space comes before this word."""
        line = self._line(word)
        if not (within := word - (self._ends[line - 1] if line else 0)):
            return False
        if line not in self._pauses:
            self._pauses[line] = words.pauses(self._lines[line])
        return within not in self._pauses[line]

    def mark(self, span: Span) -> None:
        """Keeps the lines of a span from becoming public."""
        for line in self._lines_of(span):
            self._matched.add(line)
            self._places[line].matched = True

    def publish(self, striking: Counter[int]) -> None:
        """Files the lines that no task had said as public, and for each source how many others were `striking`."""
        tables = self._tables
        new: list[int] = []
        for each in self.shown:
            lines = self._lines[each.lines.start : each.lines.stop]
            if each.matched:
                lines = [line for at, line in zip(each.lines, lines, strict=True) if at not in self._matched]
            if self._public:
                lines = [line for line in lines if hash(line) not in self._public]
            unknown = 0 if tables.share and each.is_past else sentences(lines)  # a store may know a history's
            tables.sources.note(each.source, unknown, striking.pop(each.source, 0))
            if each.may_be_public:
                new += map(hash, lines)
                if each.familiar and not (each.matched or each.cut or tables.share):  # a store has the last word
                    tables.public.settle(hash(each.text))
        tables.public.add(new)

    def documents(self) -> tuple[set[int], list[int]] | None:
        """The documents that were scanned in full, by hash(), and their seeds."""
        scanned = [each for each in self.shown if each.piece.is_reference]
        if not scanned:
            return None
        before = len(words.split("\n".join(self._lines[: scanned[0].lines.start]), None))
        keys = self.scan.keys[before // self.scan.step :] if before else self.scan.keys
        return {hash(each.text) for each in scanned if not each.trimmed}, keys

"""An output that comes in small pieces."""

from collections.abc import Callable

from holdover.text import words
from holdover.text.origins import Origin
from holdover.text.tables import Tables

_KEPT, _OVERLAP, _LAST_WORDS = 2_000, 200, 100  # characters
_OPENING = 16


class Stream:
    """The latest part of the output, which is searched only when its newest words lead to some task's text."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._text = ""
        self._seen = 0  # characters
        self._doubted = 0  # how much of the text there is up to the last piece that was not the task's own

    @property
    def is_full(self) -> bool:
        return len(self._text) > _KEPT

    def add_own(self, piece: str) -> bool:
        """Takes a piece that the task's model has just said. False if other pieces before it are still kept."""
        if self._doubted:
            return False
        self._text = (self._text + piece)[-_OVERLAP:]
        self._seen = len(self._text)
        return True

    def add(self, piece: str, foreign: Callable[[Origin], object], *, own: bool) -> str:
        """The text to search now, if there is reason to."""
        self._text += piece
        self._doubted = self._doubted if own else len(self._text)
        if not piece or (piece.isascii() and piece.isalpha()):  # the word goes on
            return ""
        tables, text, seen = self._tables, self._text, self._seen
        new, self._seen = len(words.split(text[seen:], None)), len(text)
        said = words.split(text[max(seen - _LAST_WORDS, 0) :], None)
        if not (new and tables.has_seed(said[-new - words.SEED :])):
            return ""
        scan, spans = tables.scan(text[max(seen - _OVERLAP, 0) :])
        starts = [span.start for span in spans if span.end >= len(scan.words) - new and foreign(span.origin)]
        if not starts:
            return ""
        if first := min(starts):  # from the start of the line on which the match begins, or of an earlier one
            text = text[text.rfind("\n", 0, max(len(text) - 2 * len(b" ".join(scan.words[first:])), 0)) + 1 :]
        # A line that opens like a public one may turn out to be it.
        unfinished = words.lines(text)[-1]
        return text.removesuffix(unfinished) if tables.public.among([_opening(unfinished)]) else text

    def take(self, *, ended: bool) -> str:
        """All that is kept. Unless the stream has ended, enough stays for a match that straddles the cut."""
        text, doubted = self._text, self._doubted
        self._text = "" if ended else text[-_OVERLAP:]
        self._doubted = max(doubted - (len(text) - len(self._text)), 0)
        self._seen = len(self._text)
        return text if doubted else ""


def openings(text: str, *, ended: bool) -> list[int]:
    """Of a stream that goes on, the lines that begin in the overlap wait: they may turn out to be a leak."""
    text = text if ended else text[: _OPENING - _OVERLAP]
    return [_opening(line) for line in words.lines(text) if len(line) > _OPENING]


def _opening(line: str) -> int:
    return hash((line[:_OPENING],))

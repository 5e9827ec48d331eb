"""An output that comes in small pieces."""

from holdover.text import words
from holdover.text.origins import Scan
from holdover.text.tables import Tables

_KEPT, _OVERLAP, _LAST_WORDS = 2_000, 400, 120  # characters
_OPENING = 16


class Stream:
    """The latest part of the output, which is searched only when its newest words lead to some task's text."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._text = ""
        self._seen = 0  # characters

    @property
    def is_full(self) -> bool:
        return len(self._text) > _KEPT

    def add(self, piece: str) -> str:
        """The text to search now, if there is reason to."""
        self._text += piece
        if not piece or (piece.isascii() and piece.isalpha()):  # the word goes on
            return ""
        tables, text = self._tables, self._text
        said = words.split(text[max(self._seen - _LAST_WORDS, 0) :], None)
        new = len(words.split(text[self._seen :], None))
        scan, self._seen = Scan(said[-new - 2 * words.SEED :]), len(text)
        if not (tables.said.touches(scan) or tables.claimed.touches(scan)):
            return ""
        # A line that opens like a public one may turn out to be it.
        unfinished = words.lines(text)[-1]
        return text.removesuffix(unfinished) if tables.public.among([_opening(unfinished)]) else text

    def take(self, *, ended: bool) -> str:
        """All that is kept. Unless the stream has ended, enough stays for a match that straddles the cut."""
        text = self._text
        self._text = "" if ended else text[-_OVERLAP:]
        self._seen = len(self._text)
        return text


def openings(text: str) -> list[int]:
    return [_opening(line) for line in words.lines(text) if len(line) > _OPENING]


def _opening(line: str) -> int:
    return hash((line[:_OPENING],))

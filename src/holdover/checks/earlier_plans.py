"""Finds what was said under a Magentic task's earlier plans in a prompt of its current one. Only hashes are kept."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, groupby, islice
from typing import TypeVar

from holdover.prompts import INPUT, Piece, Prompt, Reply
from holdover.text.words import split

V = TypeVar("V")

_MOST_TEXTS = 2_000
_MOST_WINDOWS = 8_000
_WINDOWS_OF_A_TEXT = 500
_WINDOW = 5  # words
_QUOTE = 5  # windows in a row, which is nine words
_LATEST_REFERENCES = 16
_NOBODYS = -1


class EarlierPlans:
    """What is said is each call's last message, and its reply."""

    def __init__(self) -> None:
        self._plan = 0
        self._first: dict[int, tuple[int, int]] = {}  # text: the plan that first said it, and its copies before that
        self._now: Counter[int] = Counter()  # how often this plan has said each
        self._windows: dict[int, int] = {}  # run of words: the latest plan that said it
        self._copies: Counter[int] = Counter()  # in the latest prompt

    def replanned(self) -> None:
        self._plan += 1
        self._now.clear()

    def found_in(self, prompt: Prompt, pieces: list[Piece], *, is_participant: bool) -> list[int]:
        """The places of the stale texts. A manager may quote its old plans on purpose, but not by way of a session."""
        context = [at for at, piece in enumerate(pieces) if piece.source != INPUT and not piece.history]
        self._copies = Counter(prompt.keys)
        if prompt.last_key is not None:
            self._say(prompt.last_key, self._copies[prompt.last_key] - 1)
            last = prompt.keys.index(prompt.last_key)
            if is_participant and not pieces[last].is_reference:
                self._own([prompt.texts[last]], [prompt.texts[at] for at in context])
        if not self._plan:
            return []
        stale = [
            at for at, key in enumerate(prompt.keys) if self._is_stale(key) and (is_participant or pieces[at].history)
        ]
        if len({prompt.keys[at] for at in stale}) == 1 and pieces[stale[-1]].role == "user":
            # One alone may have been said again, unseen, by a participant that has no model.
            self._now.update(prompt.keys[at] for at in stale if not pieces[at].history)
            stale = [at for at in stale if self._is_stale(prompt.keys[at])]
        if stale or not is_participant:
            return stale
        return [at for at in context if self._quotes(prompt.texts[at], prompt, context)]

    def replied(self, reply: Reply, references: list[str], *, is_participant: bool) -> None:
        for key in map(hash, reply.texts):
            self._say(key, self._copies[key])
        if is_participant:
            self._own(reply.texts, references[-_LATEST_REFERENCES:])

    def _say(self, key: int, copies_before: int) -> None:
        self._first.setdefault(key, (self._plan, copies_before))
        self._now[key] += 1
        for forgotten in _trim(self._first, _MOST_TEXTS):
            del self._now[forgotten]

    def _is_stale(self, key: int) -> bool:
        plan, examples = self._first.get(key, (self._plan, 0))
        return plan < self._plan and self._copies[key] > examples + self._now[key]

    def _own(self, texts: list[str], references: list[str]) -> None:
        """Notes the words of these texts as this plan's, apart from those that they take from the references."""
        said, known = list(islice(_windows(texts), _WINDOWS_OF_A_TEXT)), self._windows
        quoted = set(said).intersection(_windows(references))
        known.update(dict.fromkeys(quoted.difference(known), _NOBODYS))
        known.update({window: self._plan for window in said if window not in quoted and known.get(window) != _NOBODYS})
        _trim(self._windows, _MOST_WINDOWS)

    def _quotes(self, text: str, prompt: Prompt, context: list[int]) -> bool:
        """Whether it has a long stretch of the task's words, some of which only an earlier plan has said."""
        earlier: set[int] = set()
        for said, stretch in groupby(_windows([text]), lambda window: self._windows.get(window, _NOBODYS) >= 0):
            if said and len(windows := list(stretch)) >= _QUOTE:
                earlier.update(window for window in windows if self._windows[window] < self._plan)
        # A provider may repeat what the manager passes on.
        messages = (text for at, text in enumerate(prompt.texts) if at not in context)
        return bool(earlier and earlier.difference(_windows(messages)))


def _windows(texts: Iterable[str]) -> Iterable[int]:
    return chain.from_iterable(map(_windows_of, map(split, texts)))


def _windows_of(words: list[bytes]) -> Iterable[int]:
    return map(hash, zip(*[words[start:] for start in range(_WINDOW)], strict=False))


def _trim(table: dict[int, V], most: int) -> list[int]:
    """Drops the oldest quarter of a full table, and returns its keys."""
    oldest = list(islice(table, len(table) - most * 3 // 4)) if len(table) > most else []
    for key in oldest:
        del table[key]
    return oldest

"""Shortens names so that they fit, and different ones still look different."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, takewhile

from holdover.outputs.words import printable

_HEAD = 6  # columns kept from the start of a name whose middle tells it apart
_CONTEXT = 4  # characters kept before the first that differs


def short_labels(names: Iterable[str], most: int) -> dict[str, str]:
    """A label for each name, of about `most` columns at most."""
    texts = {name: printable(name) for name in names}
    labels = {name: _both_ends(text, most) for name, text in texts.items()}
    for alike in _alike(labels):
        shared = takewhile(lambda same: len(set(same)) == 1, zip(*(texts[name] for name in alike), strict=False))
        start = max(len(list(shared)) - _CONTEXT, 0)
        for name in alike:
            labels[name] = _both_ends(f"{_head(texts[name], _HEAD)}…{texts[name][start:]}", most)
    for alike in _alike(labels):
        for number, name in enumerate(alike, 1):
            labels[name] += f" #{number}"
    return labels


def columns(text: str) -> int:
    return sum(map(_width, text))


def _alike(labels: dict[str, str]) -> list[list[str]]:
    names = defaultdict(list)
    for name, label in labels.items():
        names[label].append(name)
    return [each for each in names.values() if len(each) > 1]


def _both_ends(text: str, most: int) -> str:
    if columns(text) <= most:
        return text
    tail = most // 3
    return f"{_head(text, most - tail - 1)}…{_head(text[::-1], tail)[::-1]}"


def _head(text: str, most: int) -> str:
    return text[: sum(end <= most for end in accumulate(map(_width, text[:most])))]


def _width(character: str) -> int:
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1

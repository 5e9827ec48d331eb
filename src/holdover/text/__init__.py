"""Whose text is where. It knows nothing of the framework, and its callers hold one lock."""

from holdover.text.index import TextIndex
from holdover.text.reader import Reader
from holdover.text.score import Match

__all__ = ["Match", "Reader", "TextIndex"]

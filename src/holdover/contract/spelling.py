"""How keys and strings are written in holdover.toml, and what a misspelt one was meant to be."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


def quoted(text: str) -> str:
    """A TOML string that is also safe to print."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in escaped) + '"'


def dotted(*parts: str) -> str:
    """A TOML key."""
    return ".".join(part if re.fullmatch(r"[A-Za-z0-9_-]+", part) else quoted(part) for part in parts)


def as_typed(path: str) -> str:
    """A path from the settings, where it is absolute, as seen from the working folder if it lies within."""
    try:
        return Path(path).relative_to(Path.cwd()).as_posix()
    except (ValueError, OSError):
        return path


def suggestion(word: str, known: Iterable[str]) -> str:
    """A question to end a message with, or nothing if no known word is near."""
    by_lower = {name.lower(): name for name in known}
    near = get_close_matches(word.lower(), by_lower, n=1, cutoff=0.7)
    return f"; did you mean {quoted(by_lower[near[0]])}?" if near else ""

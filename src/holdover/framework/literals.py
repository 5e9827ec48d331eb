"""The texts that are written out in an executor's or an agent's code: its templates, examples and greetings."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import FunctionType

from holdover.detect import words
from holdover.detect.runs import View
from holdover.state import code

# Where the framework's objects keep the program's code.
_PARTS = (
    *("_agent", "_original_func", "_func", "func", "_callback"),
    *("context_providers", "middleware", "default_options", "tools"),
)
_MOST_PARTS = 500


def written_in(views: Iterable[View]) -> set[int]:
    """Their hashes and windows. It is asked for only when a prompt looks like a leak."""
    found: set[int] = set()
    for function in _functions([view.root() for view in views]):
        names = code.names(function.__code__)
        named = [function.__globals__.get(name) for name in names.globals - names.rebound_globals if name.isupper()]
        for text in (*code.constants(function.__code__), *named):
            if type(text) is str:
                found |= _hashes(text)
    return found


@lru_cache(maxsize=2048)
def _hashes(text: str) -> frozenset[int]:
    # One with an identifier in it is somebody's data, as in a test, and no template.
    return frozenset() if words.has_identifier(text) else frozenset([hash(text), *words.windows(text)])


def _functions(parts: list[object]) -> Iterator[FunctionType]:
    for part in parts:
        if len(parts) > _MOST_PARTS:
            return
        if type(part) is FunctionType:
            if code.is_program(part.__module__):
                yield code.undecorated(part)
        elif type(part) is list:
            parts += part
        elif type(part) is dict:
            parts += [part[name] for name in _PARTS if name in part]
        else:
            for base in code.class_mro(type(part)):
                if code.is_program(code.module_of(base)):
                    yield from (function for _, function in code.methods(base))
            parts += _fields(part)


def _fields(part: object) -> list[object]:
    try:
        return [object.__getattribute__(part, "__dict__")]
    except AttributeError:
        return []

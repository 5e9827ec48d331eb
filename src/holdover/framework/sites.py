"""Which line of the program built an object or started a run."""

import sys
from functools import lru_cache
from types import FrameType

from holdover import health
from holdover.state import code
from holdover.state.holders import Site, holder_of

_NOT_THE_PROGRAM = ("agent_framework", "holdover.", "wrapt.", "asyncio.", "opentelemetry.")
_FRAMES_SEARCHED = 8


def caller(built: type | None = None, skip: int = 2) -> Site | None:
    """The nearest line outside the framework, and outside the constructors of what is being `built`."""
    frame: FrameType | None = sys._getframe(skip)
    while frame is not None:
        if not frame.f_globals.get("__name__", "").startswith(_NOT_THE_PROGRAM):
            body = frame.f_code
            if built is None or body.co_name != "__init__" or not _constructs(_owner(body.co_qualname), built):
                return body.co_filename, frame.f_lineno
        frame = frame.f_back
    return None


@lru_cache(maxsize=1024)
def _owner(method: str) -> str:
    return method.rpartition(".")[0].rpartition(".")[2]


def _constructs(owner: str, built: type) -> bool:
    return owner == code.class_name(built) or owner in map(code.class_name, code.class_mro(built))


def note_built(obj: object) -> None:
    """Called for every executor, so it has a guard of its own that takes no lock."""
    try:
        holder_of(obj).site = caller(type(obj))
    except Exception as error:
        health.failed("internal", f"internal error in note_built: {health.describe(error)}")


@health.guarded
def learn_if_literal(name: object) -> None:
    """Lets a name be shown if the code that is passing it spells it out."""
    frame: FrameType | None = sys._getframe(1)
    for _ in range(_FRAMES_SEARCHED):
        if frame is None or type(name) is not str or name in code.vocabulary:
            return
        if any(constant is name for constant in frame.f_code.co_consts):
            code.learn([name])
        frame = frame.f_back

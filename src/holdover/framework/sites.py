"""Which line of the program built an object or started a run."""

import sys
from types import FrameType

from holdover.health import guarded
from holdover.state import code
from holdover.state.holders import Site, holder_of

_NOT_THE_PROGRAM = ("agent_framework", "holdover.", "wrapt.", "asyncio.", "opentelemetry.")


def caller(built: type | None = None) -> Site | None:
    """The nearest line outside the framework, and outside the constructors of what is being `built`."""
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        body = frame.f_code
        if not frame.f_globals.get("__name__", "").startswith(_NOT_THE_PROGRAM) and not (
            built and body.co_name == "__init__" and _constructs(body.co_qualname, built)
        ):
            return body.co_filename, frame.f_lineno
        frame = frame.f_back
    return None


def _constructs(function: str, built: type) -> bool:
    owner = function[:-9].rpartition(".")[2]
    return any(owner == code.class_name(base) for base in code.class_mro(built))


@guarded
def note_built(obj: object) -> None:
    holder_of(obj).site = caller(type(obj))

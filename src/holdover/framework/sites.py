"""Which line of the program built an object or started a run."""

import sys
from collections.abc import Container
from functools import lru_cache
from types import CodeType, FrameType

from holdover import health
from holdover.engine.core import Engine
from holdover.owners import Site
from holdover.state import code

_NOT_THE_PROGRAM = ("agent_framework", "holdover.", "wrapt.", "opentelemetry.")
_SERVERS = {
    "a2a",
    "anyio",
    "azure",
    "durabletask",
    "fastapi",
    "hypercorn",
    "mcp",
    "sse_starlette",
    "starlette",
    "uvicorn",
}
_OWN_SOURCES = ("input", "instructions", "service")
_FRAMES_SEARCHED = 12


def caller(built: type | None = None, *, hosted: bool = False) -> Site | None:
    frame = program_frame(built, hosted=hosted)
    return frame and (frame.f_code.co_filename, frame.f_lineno)


def program_frame(
    built: type | None = None, *, hosted: bool = False, past: Container[CodeType] = ()
) -> FrameType | None:
    """The nearest line outside the framework, and outside the constructors of what is being `built`.

    There is none if a server or its event loop made the call: the line that started the server says nothing.
    """
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if not module.startswith(_NOT_THE_PROGRAM) and not (past and frame.f_code in past):
            package, body = module.partition(".")[0], frame.f_code
            if package in _SERVERS and not code.is_program(module):
                return None
            if package in sys.stdlib_module_names and not code.is_program(module):
                if hosted and package == "asyncio":
                    return None
            elif built is None or body.co_name != "__init__" or not _constructs(_owner(body.co_qualname), built):
                return frame
        frame = frame.f_back
    return None


@lru_cache(maxsize=1024)
def _owner(method: str) -> str:
    return method.rpartition(".")[0].rpartition(".")[2]


def _constructs(owner: str, built: type) -> bool:
    return owner == code.class_name(built) or owner in map(code.class_name, code.class_mro(built))


@health.guarded
def note_built(engine: Engine, obj: object) -> None:
    site = caller(type(obj))
    with engine.lock:
        engine.nodes.of(obj).site = site


def shown_source(source: str) -> str:
    """A provider's id as it may be exported."""
    return source if source in _OWN_SOURCES else code.shown(source)


@health.guarded
def learn_source(provider: type, name: object) -> None:
    """Lets a provider's id be shown if its class, or the code that is passing it, spells it out."""
    if code.is_constant(name):
        return
    if any(member is name for base in code.class_mro(provider) for member in code.class_dict(base).values()):
        code.learn([name])
    frame: FrameType | None = sys._getframe(1)
    for _ in range(_FRAMES_SEARCHED):
        if frame is None or type(name) is not str or name in code.vocabulary:
            return
        written = [
            *frame.f_code.co_consts,
            *(frame.f_globals.get(each) for each in frame.f_code.co_names if each.isupper()),
        ]
        if any(each is name or (type(each) is tuple and any(item is name for item in each)) for each in written):
            code.learn([name])
        frame = frame.f_back

"""Which of an agent's providers, tools or middleware put a text into its prompt, and at which line."""

import dis
import linecache
from types import CodeType, FunctionType, MethodType
from typing import Any

from holdover.events import Supplier
from holdover.framework import parts, sites
from holdover.owners import Site
from holdover.prompts import INPUT, INSTRUCTIONS, Piece
from holdover.state import code, source

_UNKNOWN = Supplier(None, None)
_MOST_DECORATOR_LINES = 30


def supplier_of(agent: Any, piece: Piece) -> Supplier:
    providers = getattr(agent, "context_providers", None) or ()
    middleware = getattr(agent, "middleware", None) or ()
    if piece.form == "result" and piece.source == INPUT:
        tools = getattr(agent, "default_options", {}).get("tools") or ()
        tool = next((each for each in tools if getattr(each, "name", None) == piece.tool), None)
        if tool is None:
            return _UNKNOWN
        name = parts.name_of(tool)
        return Supplier(name, next(map(_definition, _bodies(getattr(tool, "func", None))), None), name)
    if piece.source == INSTRUCTIONS.source:
        writers = [(each, _call_of(each, "extend_instructions")) for each in providers]
        return _among(writers + [(each, _write_to(each, "instructions")) for each in middleware]) or _UNKNOWN
    if piece.source == INPUT:
        return _among([(each, _write_to(each, "messages")) for each in middleware]) or _runner(agent, *middleware)
    provider = next((each for each in providers if each.source_id == piece.source), None)
    if provider is None:
        return _UNKNOWN
    loaders = (_definition(body) for body in _bodies(provider) if body.co_name == "get_messages")
    return Supplier(parts.name_of(provider), _call_of(provider, "extend_messages") or next(loaders, None))


def _among(candidates: list[tuple[object, Site | None]]) -> Supplier | None:
    """The parts that have a line for it. Of several, any may be the one."""
    found = [(parts.name_of(part), site) for part, site in candidates if site]
    names = " or ".join(dict.fromkeys(name for name, _ in found))
    return Supplier(None, found[0][1] if len(found) == 1 else None, names) if found else None


def _runner(agent: Any, *middleware: object) -> Supplier:
    """The line that is running the agent, and so has handed it its input."""
    passed = {body for part in (agent, getattr(agent, "client", None), *middleware) for body in _bodies(part)}
    frame = sites.program_frame(hosted=True, past=passed)
    return Supplier(None, frame and (frame.f_code.co_filename, frame.f_lineno))


def _bodies(part: object) -> list[CodeType]:
    """The program's code in a function, or in an object's classes."""
    function = part.__func__ if type(part) is MethodType else part
    bodies = [code.undecorated(function).__code__] if type(function) is FunctionType else []
    for base in code.class_mro(type(part)):
        bodies += [each.__code__ for _, each in code.methods(base)] if code.is_program(code.module_of(base)) else ()
    return bodies


def _call_of(part: object, method: str) -> Site | None:
    """The line that calls it; where there are several, the function that has the first."""
    for body in _bodies(part):
        if method in code.names(body).used:
            lines = {
                each.positions.lineno for each in dis.get_instructions(body) if each.argval == method and each.positions
            }
            return (body.co_filename, line) if len(lines) == 1 and (line := lines.pop()) else _definition(body)
    return None


def _write_to(part: object, field: str) -> Site | None:
    return next((line.site for line in source.lines_writing(_bodies(part), field) or ()), None)


def _definition(body: CodeType) -> Site:
    """The line that has the function's name: its code begins at its first decorator."""
    file, first = code.site(body)
    lines = range(first, first + _MOST_DECORATOR_LINES)
    return file, next((line for line in lines if f"def {body.co_name}" in linecache.getline(file, line)), first)

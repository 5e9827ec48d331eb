"""Which of an agent's providers, tools or middleware put a text into its prompt."""

from types import CodeType, FunctionType, MethodType
from typing import Any

from holdover.events import Supplier
from holdover.framework import parts
from holdover.owners import Site
from holdover.prompts import INPUT, INSTRUCTIONS, Piece
from holdover.state import code

_UNKNOWN = Supplier(None, None)


def supplier_of(agent: Any, piece: Piece) -> Supplier:
    providers = getattr(agent, "context_providers", None) or ()
    if piece.form == "result" and piece.source == INPUT:
        tools = getattr(agent, "default_options", {}).get("tools") or ()
        tool = next((each for each in tools if getattr(each, "name", None) == piece.tool), None)
        return Supplier(parts.name_of(tool), _site(getattr(tool, "func", None), None)) if tool else _UNKNOWN
    if piece.source == INSTRUCTIONS.source:
        return Supplier(None, _only([_site(each, "extend_instructions") for each in providers]))
    if piece.source == INPUT:
        return Supplier(None, _only([_site(each, "messages") for each in getattr(agent, "middleware", None) or ()]))
    provider = next((each for each in providers if each.source_id == piece.source), None)
    if provider is None:
        return _UNKNOWN
    return Supplier(parts.name_of(provider), _site(provider, "extend_messages") or _site(provider, "get_messages"))


def _only(sites: list[Site | None]) -> Site | None:
    found = list(filter(None, sites))
    return found[0] if len(found) == 1 else None


def _site(part: object, name: str | None) -> Site | None:
    """The program's method or function that has this name, or uses it."""
    function = part.__func__ if type(part) is MethodType else part
    bodies: list[CodeType] = [function.__code__] if type(function) is FunctionType else []
    for base in code.class_mro(type(part)):
        bodies += [each.__code__ for _, each in code.methods(base)] if code.is_program(code.module_of(base)) else ()
    found = (body for body in bodies if name in (None, body.co_name) or name in code.names(body).used)
    return next(map(code.site, found), None)

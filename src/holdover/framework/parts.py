"""An agent's providers, middleware, tools and options, as fields with names of their own."""

from collections.abc import Hashable
from functools import lru_cache
from types import FunctionType, MethodType
from typing import Any

from holdover.state import code, reach, shapes

_PLAIN_OPTIONS = frozenset(["instructions", "user", "metadata", "conversation_id", "previous_response_id"])
# What the framework's own objects say in every run, so that keeping it is keeping nobody's data.
WORDS = (*_PLAIN_OPTIONS, "tool_count", "_declarative_workflow_state", "assistant", "system", "tool", "stop", "length")


class Extras:
    """The middleware, tools and compaction strategy that are passed to one call of an agent."""

    def __init__(self, *groups: object) -> None:
        self.groups = groups


def named(*groups: object) -> dict[Hashable, Any]:
    fields: dict[Hashable, Any] = {}
    inert = []
    for group in groups:
        for part in group if type(group) is list or type(group) is tuple else (group,):
            if code.class_name(type(part)) == "FunctionTool" and _is_only_its_function(part):
                part = part.func
                _claim(part.__module__)
                if reach.is_inert(part):  # as most tools are, and an agent may have dozens
                    inert.append(part.__code__)
                    continue
            elif part is None or shapes.shape_of(type(part)) is shapes.RESOURCE:
                continue
            name = name_of(part)
            fields[name if name not in fields else f"{name}_{len(fields)}"] = part
    if inert:
        fields[shapes.WHOLE] = reach.Inert(inert)
    return fields


def _is_only_its_function(tool: Any) -> bool:
    more = tool.max_invocations or tool._instance is not None or hasattr(tool, "_wrapped_agent")
    return not more and type(tool.func) is FunctionType


def name_of(part: Any) -> str:
    name = code.shown_class(type(part))
    function = part.func if name == "FunctionTool" else part
    if type(function) is MethodType:
        function = function.__func__
    if type(function) is FunctionType:
        name = function.__code__.co_name
        code.vocabulary.add(name)
    return name


def function(value: object) -> dict[Hashable, Any]:
    if type(value) is FunctionType:
        _claim(value.__module__)
    return {shapes.WHOLE: value}


@lru_cache(maxsize=1024)
def _claim(module: str | None) -> None:
    if module and not module.startswith("agent_framework"):
        code.claim(module)


def options(given: object) -> dict[Hashable, Any]:
    fields: dict[Hashable, Any] = {}
    for name, value in given.copy().items() if type(given) is dict else ():
        if name == "tools" and type(value) is list:
            fields |= {"tool_count": len(value), **named(value)} if value else {}
        else:
            fields[name if name in _PLAIN_OPTIONS else ("options", name)] = value
    return fields


def of_client(client: object) -> dict[Hashable, Any]:
    if not hasattr(type(client), "_inner_get_response"):
        return {}
    middleware = getattr(client, "chat_middleware", None), getattr(client, "function_middleware", None)
    return named(*middleware, getattr(client, "compaction_strategy", None))

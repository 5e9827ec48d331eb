"""The keys, tokens and headers that a model call uses: on its client, in its options and on its MCP tools."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from holdover.state import code
from holdover.state.classes import fields_of
from holdover.state.contents import contents

_SECRET = re.compile("key|token(?!izer|s)|secret|password|header|auth|credential|organization|project|query|^env$")
_MOST_LAYERS = 3  # the framework's client, the service's SDK, and its HTTP client
_MOST_OBJECTS = 200


def of_call(client: object, agent: object, options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each as its path, which holds no value, and its value."""
    yield from _on(client, "client", _MOST_LAYERS)
    yield from _among(options, "options", 0)
    tools = options.get("tools")
    for tool in tools if type(tools) is list else ():
        if type(tool) is dict:  # one that the service calls
            yield from _among(tool, "options.tools", 0)
    for tool in fields_of(agent).get("mcp_tools") or ():
        yield from _on(tool, code.shown_class(type(tool)), _MOST_LAYERS)


def of_agent(agent: object) -> Iterator[tuple[str, str]]:
    fields = fields_of(agent)
    return of_call(fields.get("client"), agent, fields.get("default_options") or {})


def service_of(client: object) -> str | None:
    """The base URL of the service, without a password or a query."""
    url = fields_of(fields_of(client).get("client")).get("_base_url")
    if url is None:
        return None
    parts = urlsplit(str(url))
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _on(obj: object, path: str, layers: int) -> Iterator[tuple[str, str]]:
    return _among(fields_of(obj), path, layers)


def _among(fields: Mapping[str, Any], path: str, layers: int) -> Iterator[tuple[str, str]]:
    for name, is_secret in _relevant(tuple(fields)):
        value = fields.get(name)
        if value is None:
            continue
        if not is_secret:
            yield from _on(value, path, layers - 1) if layers > 1 else ()
        elif type(value) is str:
            yield f"{path}.{name}", value
        else:
            found = contents(fields_of(value).get("_secret_value", value), _MOST_OBJECTS)
            yield from ((f"{path}.{name}", text) for text in found.texts)


@lru_cache(maxsize=256)
def _relevant(names: tuple[object, ...]) -> list[tuple[str, bool]]:
    """The fields that may hold a credential, and those that may hold a client within."""
    plain = [name for name in names if type(name) is str and name.isidentifier()]
    return [(name, not name.endswith("client")) for name in plain if name.endswith("client") or _SECRET.search(name)]

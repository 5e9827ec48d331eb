"""Made-up values of a wanted shape, which carry a given text."""

import json
import math
from contextlib import suppress
from typing import Any

from agent_framework import Message
from pydantic import TypeAdapter

_FORMATS = {
    "date": "2030-01-01",
    "date-time": "2030-01-01T00:00:00Z",
    "time": "12:00:00",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "email": "someone@example.invalid",
    "uri": "https://example.invalid/",
}
_DEEPEST = 6


def of_schema(schema: Any, text: str, root: Any = None, depth: int = 0) -> Any:
    if not isinstance(schema, dict):
        return text
    root = root or schema
    if depth > 4 * _DEEPEST:
        return None
    if "$ref" in schema:
        target = root
        for name in schema["$ref"].split("/")[1:]:
            target = target[name]
        return of_schema(target, text, root, depth + 1)
    if "const" in schema or "enum" in schema:
        return schema["const"] if "const" in schema else schema["enum"][0]
    if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return of_schema(choices[-1 if depth > _DEEPEST else 0], text, root, depth + 1)
    kind = schema.get("type", "object" if "properties" in schema else "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            fields = schema.get("properties", {"text": schema.get("additionalProperties")})
            names = schema.get("required", ()) if depth > _DEEPEST else fields
            return {name: of_schema(fields.get(name), text, root, depth + 1) for name in names}
        case "array":
            count = max(schema.get("minItems", 0), int(depth <= _DEEPEST))
            items = schema.get("prefixItems") or [schema.get("items")] * count
            return [of_schema(item, text, root, depth + 1) for item in items]
        case "integer" | "number":
            least = max(1, schema.get("minimum", 1), schema.get("exclusiveMinimum", 0) + 1)
            return min(math.ceil(least), schema.get("maximum", math.inf))
        case "boolean":
            return True
        case "null":
            return None
    return _FORMATS.get(schema.get("format", "")) or text.ljust(schema.get("minLength", 0))[: schema.get("maxLength")]


def of_types(kinds: list[Any], text: str, *, invent: bool) -> Any:
    """A value of one of these types: the text read as JSON, the text itself, or if need be an invented one."""
    plain: dict[Any, Any] = {str: text, Any: text, object: text, list[str]: [text]}
    plain |= {Message: Message("user", [text]), list[Message]: [Message("user", [text])]}
    typed = [kind for kind in kinds if kind not in plain or kind == list[str]]
    problem = ""
    for kind in typed:
        try:
            return TypeAdapter(kind).validate_json(text)
        except Exception as error:
            mistakes = error.errors() if hasattr(error, "errors") else ()
            problem = "".join(f"; {'.'.join(map(str, each['loc'])) or 'input'}: {each['msg']}" for each in mistakes[:1])
    if Any in kinds:
        with suppress(ValueError):
            return json.loads(text)
    for kind, value in plain.items():
        if kind in kinds:
            return value
    for kind in typed if invent else ():
        with suppress(Exception):
            adapter = TypeAdapter(kind)
            return adapter.validate_python(of_schema(adapter.json_schema(), text))
    names = " or ".join(getattr(kind, "__name__", str(kind)) for kind in kinds)
    raise ValueError(f"cannot make a value of type {names}{'' if invent else problem}")

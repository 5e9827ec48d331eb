"""The shapes of the framework's classes, made from its schema. Whatever a subclass in the program adds is read too."""

from collections.abc import Callable, Hashable
from functools import partial
from inspect import CO_VARKEYWORDS
from typing import Any

from holdover.framework import messages, parts, schema
from holdover.framework.schema import Row, is_frameworks, kinds_of
from holdover.state import classes, code, shapes
from holdover.state.shapes import Form, Shape

# Public fields of what runs pass around.
_DATA = {
    "AgentResponse": "messages",
    "AgentResponseUpdate": "contents",
    "ChatResponse": "messages",
    "WorkflowEvent": "data",
}
_ABSENT = object()


def shape_for(cls: type) -> Shape | None:
    if cls is parts.Extras:
        return Shape(Form.EQUIPMENT, lambda extras: parts.named(*extras.groups), private=False, trusted_names=True)
    kinds = kinds_of(cls)
    if "BaseChatClient" in kinds or (not kinds and _is_chat_client(cls)):
        return shapes.RESOURCE
    if not kinds or issubclass(cls, (list, dict, str, BaseException)):
        return None
    if "Message" in kinds and _computes_fields(cls):
        return classes.object_shape(cls, Form.OBJECT, hiding=())
    if "Message" in kinds:
        return Shape(
            Form.VALUE,
            lambda message: _read_messages([message]),
            read_messages=_read_messages,
            read_data=lambda message: [*messages.texts_of([message]), *_annotations([message])],
            mutable=True,
            weak=True,
        )
    if "Content" in kinds:
        return Shape(Form.VALUE, messages.text_of)
    if "MagenticContext" in kinds:
        return Shape(Form.VALUE, lambda context: context.chat_history or context.task)
    return _from_rows(cls, kinds)


def _computes_fields(message: type) -> bool:
    members = (code.class_dict(base) for base in code.class_mro(message) if not is_frameworks(code.module_of(base)))
    return any(name in each for each in members for name in ("role", "contents", "additional_properties"))


def _is_chat_client(cls: type) -> bool:
    """By the framework's protocol, which a client can follow without inheriting."""
    methods = [base for base in code.class_mro(cls) if "get_response" in code.class_dict(base)]
    found = dict(code.methods(methods[0])).get("get_response") if methods else None
    if found is None or "messages" not in (body := found.__code__).co_varnames[:3]:
        return False
    return "stream" in body.co_varnames or bool(body.co_flags & CO_VARKEYWORDS)


def _from_rows(cls: type, kinds: dict[str, type]) -> Shape | None:
    own = not is_frameworks(code.module_of(cls))
    data = [Row(_DATA[kind], True) for kind in kinds if kind in _DATA]
    rows, form = data or schema.rows_of(cls), Form.OBJECT if data or "AgentSession" in kinds else Form.EQUIPMENT
    if own:
        code.claim(code.module_of(cls))
        code.learn(row.name for row in rows)
        shape = classes.object_shape(cls, form, hiding=list(kinds.values()))
    elif rows:
        shape = Shape(form, trusted_names="State" not in kinds, weak=classes.has_weak_references(cls))
    else:
        return (
            None if any("__dataclass_fields__" in code.class_dict(base) for base in kinds.values()) else shapes.RESOURCE
        )
    shape.lacks = set()
    read = _Rows(rows, shape.lacks, own=own).read
    if "FunctionTool" in kinds:
        read = partial(_read_tool, read)
    shape.read = partial(_with_subclass, shape.read, read) if own else read
    shape.private = True if kinds.keys() & schema.PRIVATE else False if kinds.keys() & schema.SHARED else None
    shape.runs_itself = "Workflow" in kinds
    shape.session_id = messages.session_id if "AgentSession" in kinds else None
    return shape


class _Rows:
    """Reads one class's rows, and notes in `lacks` those that are absent."""

    def __init__(self, rows: list[Row], lacks: set[str], *, own: bool = False) -> None:
        # Plain tuples are quicker to take apart. Rows that show nothing are dropped once they have been seen.
        self._rows = [(row.name, row.read, row.holds, row.optional) for row in rows]
        self._lacks = lacks
        self._held: dict[type, _Rows] = {}
        # Attribute by attribute, never through `vars`: asking for an object's dict changes how the interpreter
        # stores its attributes, which slows the framework's code. But a subclass may put properties over them.
        self._get: Callable[[object, str, object], Any] = _from_dict if own else getattr

    def read(self, obj: object) -> dict[Hashable, Any]:
        fields: dict[Hashable, Any] = {}
        for name, read, holds, optional in self._rows:
            value = self._get(obj, name, _ABSENT)
            if value is _ABSENT:
                self._lacks.update([] if optional else [name])
            elif value is None or ((type(value) is list or type(value) is dict) and not value):
                continue
            elif read is True:
                fields[name] = value
            elif read:
                if more := read(value):
                    _add(fields, more)
            elif holds:
                for held in value if type(value) is list else (value,):
                    if more := (self._held.get(type(held)) or self._of_held(name, type(held))).read(held):
                        _add(fields, more, join=True)
            else:
                self._rows = [row for row in self._rows if row[0] != name]
        return fields

    def _of_held(self, name: str, cls: type) -> "_Rows":
        rows = schema.rows_of(cls)
        self._lacks.update([] if rows else [name])
        self._held[cls] = _Rows([row for row in rows if row.read or not row.optional], self._lacks)
        return self._held[cls]


def _add(fields: dict[Hashable, Any], more: dict[Hashable, Any], *, join: bool = False) -> None:
    for name, value in more.items():
        fields[name] = (
            fields[name] + value
            if name in fields and (join or name == shapes.WHOLE) and isinstance(value, list)
            else value
        )


def _from_dict(obj: object, name: str, default: object) -> object:
    return classes.fields_of(obj).get(name, default)


def _with_subclass(added: shapes.Fields, read: shapes.Fields, obj: object) -> dict[Hashable, Any]:
    return added(obj) | read(obj)


def _read_tool(read: shapes.Fields, tool: object) -> dict[Hashable, Any]:
    fields = read(tool)
    if not _from_dict(tool, "max_invocations", None):  # the count matters only if there is a limit to find spent
        fields.pop("invocation_count", None)
    return fields


def _read_messages(items: list[Any]) -> tuple[list[str], list[object]] | None:
    """What makes messages the same state. The framework copies them freely, and annotates the copies."""
    kind = type(items[0])
    roles = [message.role for message in items if type(message) is kind]
    if len(roles) < len(items):
        return None
    if set(map(type, roles)) != {str}:
        roles = ["".join(messages.texts_in(role)) for role in roles]
    return roles + messages.texts_of(items), _annotations(items)


def _annotations(items: list[Any]) -> list[object]:
    """The program's own: the framework's start with an underscore."""
    return [
        {name: value}
        for message in items
        if type(properties := message.additional_properties) is dict and properties
        for name, value in properties.copy().items()
        if type(name) is not str or name[:1] != "_"
    ]

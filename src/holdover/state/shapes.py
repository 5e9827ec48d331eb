"""How to read an object of each type, through the built-in types' own methods only."""

import array
import functools
import io
import weakref
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from gc import get_referents
from itertools import islice
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, MethodType, ModuleType, NoneType
from typing import Any, Final

from holdover.state import code

ATOMS = (NoneType, bool, int, float, complex, str, bytes)
ATOM_IDS = frozenset(map(id, ATOMS))
WHOLE = ""  # the name of a field that stands for its whole object
CACHED = type(functools.cache(id))
CHUNK = 256
_BUFFER_CHUNK = 64 * 1024

Fields = Callable[[Any], dict[Any, Any]]


class Form:
    """In order, from what is never read to what is read in full. Plain numbers, as enum members are slow to get."""

    RESOURCE: Final = 0  # holds no task's data, or cannot be read: a lock, a client, a generator
    CODE: Final = 1  # a function, class or module: it may lead to state
    EQUIPMENT: Final = 2  # has state of its own, but being there is not state: an agent, a tool
    OBJECT: Final = 3
    VALUE: Final = 4  # stands for something simpler: a date, an enum member, a message
    SEQUENCE: Final = 5
    MAPPING: Final = 6
    SET: Final = 7
    BUFFER: Final = 8


@dataclass(slots=True, eq=False)
class Shape:
    form: int
    read: Callable[[Any], Any] = id  # the fields of an object; the stand-in of a value; the items of a collection
    size: Callable[[Any], int] = len
    chunks: Callable[[Any, int], Iterator[list[Any]]] | None = None
    first: Callable[[Any], object] = id
    # For a message type: the roles and then the texts of a list of messages, or None if they are not all messages.
    read_messages: Callable[[list[Any]], list[Any] | None] | None = None
    read_texts: Callable[[Any], list[str]] | None = None  # for a message, or a part of one
    session_id: Callable[[Any], str] | None = None
    mutable: bool = True
    program: bool = False  # the program's code, and not only a library's, can write its fields
    trusted_names: bool = False
    plain_object: bool = False
    runs_itself: bool = False  # a workflow
    weak: bool = False
    reach: Any = None  # see reach.py


RESOURCE = Shape(Form.RESOURCE)
_CODE = Shape(Form.CODE)
_CONTAINERS = {
    list: Form.SEQUENCE,
    tuple: Form.SEQUENCE,
    deque: Form.SEQUENCE,
    dict: Form.MAPPING,
    set: Form.SET,
    frozenset: Form.SET,
}
_NEUTRAL_MODULES = ("builtins", "abc", "typing", "typing_extensions", "collections.abc", "contextlib")
_DATA_CLASSES = {
    "types.SimpleNamespace",
    "uuid.UUID",
    "argparse.Namespace",
    "pydantic.main.BaseModel",
    "msgspec.Struct",
}
_ONE_FIELD = {"asyncio.queues.Queue": "_queue", "queue.Queue": "queue", "cachetools.Cache": "_Cache__data"}
_ONE_FIELD |= {"collections.UserDict": "data", "collections.UserList": "data", "collections.ChainMap": "maps"}
_BY_TEXT = {"datetime.date", "datetime.timedelta", "decimal.Decimal", "builtins.range", "numpy.generic"}
_CONNECTION_METHODS = {"close", "aclose", "connect", "__enter__", "__aenter__", "acquire"}
_CONNECTION_NAMES = ("Client", "Connection", "Pool", "Logger", "Lock")

_shapes: dict[int, Shape] = {}
known_shape = _shapes.get
_rules: list[Callable[[type], Shape | None]] = []


def add_rule(rule: Callable[[type], Shape | None]) -> None:
    """Lets an agent framework describe its own types."""
    if rule not in _rules:
        _rules.append(rule)


def shape_of(cls: type) -> Shape:
    # By address: hashing a class would call its metaclass.
    shape = _shapes.get(id(cls))
    if shape is None:
        shape = _shapes[id(cls)] = next(filter(None, (rule(cls) for rule in _rules)), None) or _classify(cls)
        weakref.finalize(cls, _shapes.pop, id(cls), None).atexit = False
    return shape


def qualified_bases(cls: type) -> dict[str, type]:
    return {f"{code.module_of(base)}.{code.class_name(base)}": base for base in code.class_mro(cls)}


def _classify(cls: type) -> Shape:
    bases = qualified_bases(cls)
    if any(cls is kind for kind in (FunctionType, MethodType, functools.partial, CACHED)) or issubclass(
        cls, (type, ModuleType)
    ):
        return _CODE
    for container, form in _CONTAINERS.items():
        if issubclass(cls, container):
            return _collection(container, form)
    for name, field in _ONE_FIELD.items():
        if name in bases:
            return _wrapper(cls, functools.partial(_one_field, _instance_fields(cls), field))
    if issubclass(cls, io.StringIO):
        return _wrapper(cls, _written_text)
    if "enum.Enum" in bases:
        return _value(functools.partial(_one_field, _instance_fields(cls), "_name_"))
    return _simple_value(cls, bases) or _buffer(cls, bases) or _object(cls, bases)


def _value(read: Callable[[Any], Any]) -> Shape:
    return Shape(Form.VALUE, read)


def _wrapper(cls: type, read: Callable[[Any], Any]) -> Shape:
    """An object that is no more than the data it wraps."""
    return Shape(Form.OBJECT, lambda obj: {WHOLE: read(obj)}, program=True, weak=_has_weak_references(cls))


def _has_weak_references(cls: type) -> bool:
    return bool(type.__dict__["__weakrefoffset__"].__get__(cls))


def _written_text(stream: io.StringIO) -> str | None:
    with suppress(ValueError):  # it is closed
        return io.StringIO.getvalue(stream)
    return None


def _one_field(fields: Fields, name: str, obj: object) -> object:
    return fields(obj).get(name)


def _simple_value(cls: type, bases: dict[str, type]) -> Shape | None:
    conversions: list[tuple[type, Callable[[Any], Any]]] = [
        (str, str.__str__),
        (int, int.__int__),
        (float, float.__float__),
        (bytes, bytes.__bytes__),
        (BaseException, BaseException.__dict__["args"].__get__),
        (type(type.__dict__), get_referents),
    ]
    for base, read in conversions:
        if issubclass(cls, base):
            return _value(read)
    for name in ("datetime.datetime", "datetime.time"):
        if name in bases:
            # Not its repr, which would call the time zone's.
            reduce = code.class_dict(bases[name])["__reduce__"]
            return _value(lambda moment, reduce=reduce: reduce(moment)[1][0])  # type: ignore[misc]
    if "pathlib.PurePath" in bases or "pathlib._local.PurePath" in bases:
        return RESOURCE if code.is_program(code.module_of(cls)) else _value(str)
    if base_name := next((name for name in bases if name in _BY_TEXT), None):
        members = code.class_dict(bases[base_name])
        return _value(members.get("tobytes") or members["__repr__"])
    return None


def _collection(base: Any, form: int) -> Shape:
    def chunks(collection: Any, first: int) -> Iterator[list[Any]]:
        views = (base.keys(collection), base.values(collection)) if base is dict else (base.__iter__(collection),)
        columns = [islice(view, first * CHUNK, None) for view in views]
        while chunk := functools.reduce(list.__add__, [list(islice(column, CHUNK)) for column in columns]):
            yield chunk

    def items(collection: Any) -> list[Any]:
        return [*base.keys(collection), *base.values(collection)] if base is dict else [*base.__iter__(collection)]

    def first(collection: Any) -> object:
        return next(base.__iter__(collection), None)

    return Shape(form, items, base.__len__, chunks, first, mutable=base not in (tuple, frozenset), program=True)


def _buffer(cls: type, bases: dict[str, type]) -> Shape | None:
    # Slices are copies: a memoryview would stop another thread from resizing the buffer.
    size: Callable[[Any], int]
    if (ndarray := bases.get("numpy.ndarray")) is not None:
        members = code.class_dict(ndarray)
        size = members["size"].__get__

        def part(values: Any, span: slice) -> bytes:
            return bytes(members["view"](values, ndarray).flat[span].tobytes())

    elif issubclass(cls, (bytearray, array.array)):
        base: Any = bytearray if issubclass(cls, bytearray) else array.array
        size = base.__len__

        def part(values: Any, span: slice) -> bytes:
            return bytes(base.__getitem__(values, span))

    else:
        return None

    def chunks(values: Any, first: int) -> Iterator[list[Any]]:
        for start in range(first * _BUFFER_CHUNK, size(values), _BUFFER_CHUNK):
            yield [part(values, slice(start, start + _BUFFER_CHUNK))]

    return Shape(Form.BUFFER, size=size, chunks=chunks, program=True)


def chunk_count(shape: Shape, size: int) -> int:
    return -(-size // (_BUFFER_CHUNK if shape.form == Form.BUFFER else CHUNK))


def _object(cls: type, bases: dict[str, type]) -> Shape:
    members = {name for base in bases.values() for name in code.class_dict(base)}
    library = [base for base in bases.values() if not _is_own(base) and code.module_of(base) not in _NEUTRAL_MODULES]
    if not _DATA_CLASSES.isdisjoint(bases) or not members.isdisjoint(("__dataclass_fields__", "__attrs_attrs__")):
        form, library = Form.OBJECT, []
    elif not _is_own(cls):
        return RESOURCE
    else:
        form = Form.EQUIPMENT if library else Form.OBJECT
    if not _CONNECTION_METHODS.isdisjoint(members) or code.class_name(cls).endswith(_CONNECTION_NAMES):
        if not _is_own(cls):
            return RESOURCE
        form = Form.EQUIPMENT
    return object_shape(cls, form, hiding=library)


def _is_own(cls: type) -> bool:
    return code.is_program(code.module_of(cls))


def object_shape(cls: type, form: int, *, hiding: Collection[type], keeping: Collection[str] = ()) -> Shape:
    """Reads every field but those that the `hiding` base classes set for their own use."""
    hidden = {"__pydantic_fields_set__", "__orig_class__", "__weakref__"}
    defaults: dict[str, Any] = {}
    for base in reversed(code.class_mro(cls)):
        members = code.class_dict(base)
        if any(base is other for other in hiding):
            hidden.update(*(code.names(function.__code__).stored_attributes for _, function in code.methods(base)))
            continue
        for declared in ("__annotations__", "__dataclass_fields__", "__pydantic_fields__"):
            if type(members.get(declared)) is dict:
                code.learn(members[declared])
        if _is_own(base):
            # A cached property is computed from the object alone, and so from no task's input.
            hidden.update(name for name, member in members.items() if type(member) is functools.cached_property)
            defaults |= {name: v for name, v in members.items() if id(type(v)) in ATOM_IDS and name[:2] != "__"}
            for _, function in code.methods(base):
                code.learn_code(function.__code__)
    code.learn(keeping)
    read = _instance_fields(cls, frozenset(hidden.difference(keeping)), defaults)
    return Shape(form, read, program=True, weak=_has_weak_references(cls), plain_object=not hiding)


def _instance_fields(cls: type, hidden: frozenset[str] = frozenset(), defaults: dict[str, Any] | None = None) -> Fields:
    members = [member for base in code.class_mro(cls) for member in code.class_dict(base).items()]
    descriptors = (GetSetDescriptorType, MemberDescriptorType)
    get_dict = next((m.__get__ for n, m in members if n == "__dict__" and any(type(m) is d for d in descriptors)), None)
    slots = [
        (n, m.__get__) for n, m in members if type(m) is MemberDescriptorType and n != "__dict__" and n not in hidden
    ]

    def from_dict(obj: object) -> dict[Any, Any]:
        found = {}
        for name, value in dict.items(get_dict(obj)) if get_dict else ():
            if name not in hidden:
                found[name] = value
        return found

    def from_all(obj: object) -> dict[Any, Any]:
        found = from_dict(obj)
        for name, get in slots:
            with suppress(AttributeError):
                found[name] = get(obj)
        return defaults | found if defaults else found

    return from_all if slots or defaults else from_dict

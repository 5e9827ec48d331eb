"""The shapes of the standard library's types, which are read through their own methods, never a subclass's."""

import array
import builtins
import functools
import io
import sys
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from gc import get_referents
from itertools import islice
from types import FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

from holdover.state import code
from holdover.state.classes import (
    Unreadable,
    has_weak_references,
    instance_fields,
    is_own,
    program_fields,
    qualified_bases,
    subclass_fields,
)
from holdover.state.shapes import RESOURCE, WHOLE, Form, Shape

CACHED = type(functools.cache(id))

_CODE = Shape(Form.CODE)
_FROZEN = (tuple, frozenset, getattr(builtins, "frozendict", tuple))  # Python 3.15 has the last
_CONTAINERS = {_FROZEN[2]: Form.MAPPING, dict: Form.MAPPING, set: Form.SET, frozenset: Form.SET}
_CONTAINERS |= dict.fromkeys((list, tuple, deque), Form.SEQUENCE)
_ONE_FIELD = {"asyncio.queues.Queue": "_queue", "queue.Queue": "queue", "cachetools.Cache": "_Cache__data"}
_ONE_FIELD |= {"collections.UserDict": "data", "collections.UserList": "data", "collections.ChainMap": "maps"}
_BY_TEXT = {"datetime.date", "datetime.timedelta", "decimal.Decimal", "builtins.range"}
_CONVERSIONS: list[tuple[type, Callable[[Any], Any]]] = [
    (str, str.__str__),
    (int, int.__int__),
    (float, float.__float__),
    (bytes, bytes.__bytes__),
    (BaseException, BaseException.__dict__["args"].__get__),
    (MappingProxyType, get_referents),
]
_MOST_THREADS = 1024

_running_threads: set[int] = set()  # the addresses of thread-local dicts whose threads start runs themselves


def shape_for(cls: type) -> Shape | None:
    if cls is Unreadable:
        return Shape(Form.OPAQUE)
    if any(cls is kind for kind in (FunctionType, MethodType, functools.partial, CACHED)) or issubclass(
        cls, (type, ModuleType)
    ):
        return _CODE
    for container, form in _CONTAINERS.items():
        if issubclass(cls, container):
            return _collection(cls, container, form)
    bases = qualified_bases(cls)
    for name, field in _ONE_FIELD.items():
        if name in bases:
            return wrapper(cls, functools.partial(_one_field, instance_fields(cls), field))
    if issubclass(cls, io.StringIO | io.BytesIO):
        return wrapper(cls, functools.partial(_written, io.StringIO if issubclass(cls, io.StringIO) else io.BytesIO))
    if cls is memoryview:
        return wrapper(cls, _viewed)
    if cls is ContextVar:
        return Shape(
            Form.EQUIPMENT, _context_value, owner=_current_task, program=True, private=False, trusted_names=True
        )
    if issubclass(cls, threading.local):
        read = functools.partial(_thread_values, cls.__init__ is threading.local.__init__)
        return Shape(Form.EQUIPMENT, read, owner=threading.current_thread, program=True, private=False)
    if issubclass(cls, bytearray | array.array):
        base: Any = bytearray if issubclass(cls, bytearray) else array.array
        # Slices are copies: a memoryview would stop another thread from resizing the buffer.
        return buffer(base.__len__, lambda values, span: bytes(base.__getitem__(values, span)))
    return _value(cls, bases)


def wrapper(cls: type, read: Callable[[Any], object]) -> Shape:
    """An object that is the data it wraps, and whatever attributes the program's subclass adds."""
    added = subclass_fields(cls)

    def fields(obj: object) -> dict[Hashable, object]:
        return {WHOLE: read(obj), **added(obj)} if added else {WHOLE: read(obj)}

    return Shape(Form.OBJECT, fields, program=True, weak=has_weak_references(cls))


def buffer(size: Callable[[Any], int], part: Callable[[Any, slice], bytes]) -> Shape:
    def chunks(values: object, first: int, width: int) -> Iterator[list[Any]]:
        for start in range(first, size(values), width):
            yield [part(values, slice(start, start + width))]

    return Shape(Form.BUFFER, size=size, chunks=chunks, mutable=True, program=True)


def _collection(cls: type, base: Any, form: int) -> Shape:
    def chunks(collection: object, first: int, width: int) -> Iterator[list[Any]]:
        keys = islice(base.keys(collection) if form == Form.MAPPING else (), first, None)
        values = islice(base.values(collection) if form == Form.MAPPING else base.__iter__(collection), first, None)
        while chunk := [*islice(keys, width), *islice(values, width)]:
            yield chunk

    def items(collection: object) -> list[Any]:
        if form == Form.MAPPING:
            return [*base.keys(collection), *base.values(collection)]
        return [*base.__iter__(collection)]

    def first(collection: object) -> object:
        return next(base.__iter__(collection), None)

    attributes = program_fields(cls, ()) if is_own(cls) and base is not tuple else None
    mutable = base not in _FROZEN
    return Shape(form, items, base.__len__, chunks, first, attributes=attributes, mutable=mutable, program=True)


def _value(cls: type, bases: dict[str, type]) -> Shape | None:
    if "enum.Enum" in bases:
        return Shape(Form.VALUE, functools.partial(_one_field, instance_fields(cls), "_name_"), read_data=lambda _: [])
    for base, read in _CONVERSIONS:
        if issubclass(cls, base):
            return Shape(Form.VALUE, read)
    for name in ("datetime.datetime", "datetime.time"):
        if name in bases:
            # Not its repr, which would call the time zone's.
            reduce = code.class_dict(bases[name])["__reduce__"]
            return Shape(Form.VALUE, lambda moment: reduce(moment)[1][0], read_data=lambda _: [])  # noqa: B023
    if "pathlib.PurePath" in bases or "pathlib._local.PurePath" in bases:
        return RESOURCE if is_own(cls) else Shape(Form.VALUE, str)
    if base_name := next((name for name in bases if name in _BY_TEXT), None):
        return Shape(Form.VALUE, code.class_dict(bases[base_name])["__repr__"], read_data=lambda _: [])
    return None


def _one_field(fields: Callable[[object], dict[Hashable, object]], name: str, obj: object) -> object:
    return fields(obj).get(name)


def _written(base: Any, stream: object) -> object:
    with suppress(ValueError):  # it is closed
        return base.getvalue(stream)
    return None


def _viewed(view: memoryview) -> object:
    with suppress(ValueError):  # it is released
        return view.obj
    return None


def _context_value(variable: ContextVar[object]) -> dict[Hashable, object]:
    """Its default is one object for all tasks. Being there twice, it is taken for the shared thing that it is."""
    _, *default = get_referents(variable)
    try:
        return {WHOLE: variable.get(), "default": default[0] if default else None}
    except LookupError:
        return {}


def _current_task() -> object:
    asyncio = sys.modules.get("asyncio")
    return (asyncio and asyncio._get_running_loop() and asyncio.current_task()) or threading.current_thread()


def _thread_values(harmless: bool, local: threading.local) -> dict[Hashable, object]:
    """This thread's values, over those of worker threads, any of which may run the next task's tool.

    Asking for this thread's would call a subclass's `__init__`, so then it is one thread among the others.
    """
    mine = threading.local.__getattribute__(local, "__dict__") if harmless else {}
    if harmless and len(_running_threads) >= _MOST_THREADS:
        _running_threads.clear()
    _running_threads.update([id(mine)] * harmless)
    found: dict[Hashable, list[object]] = {}
    for by_thread in get_referents(local):
        for values in list(by_thread.values()) if type(by_thread) is dict else ():
            for name, value in (
                list(values.items()) if type(values) is dict and id(values) not in _running_threads else ()
            ):
                found.setdefault(name, []).extend([] if value is None else [value])
    return found | mine

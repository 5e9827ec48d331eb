"""The shapes of objects that keep their data in attributes: the program's, and other libraries' containers."""

import sys
from collections.abc import Collection, Hashable, Mapping
from functools import cached_property
from gc import get_referents
from types import GetSetDescriptorType, MemberDescriptorType
from typing import Any

from holdover.state import code
from holdover.state.shapes import ATOM_IDS, RESOURCE, WHOLE, Fields, Form, Shape, shape_of

_NEUTRAL_MODULES = ("builtins", "abc", "typing", "typing_extensions", "collections.abc", "contextlib")
_DATA_CLASSES = {
    "types.SimpleNamespace",
    "uuid.UUID",
    "argparse.Namespace",
    "pydantic.main.BaseModel",
    "msgspec.Struct",
}
_CONNECTION_METHODS = {"close", "aclose", "connect", "__enter__", "__aenter__", "acquire"}
_CONNECTION_NAMES = ("Client", "Connection", "Pool", "Logger", "Lock")
_HAS_REFERENTS = 1 << 14  # Py_TPFLAGS_HAVE_GC


def shape_for(cls: type) -> Shape:
    bases = qualified_bases(cls)
    members = {name for base in bases.values() for name in code.class_dict(base)}
    library = [base for base in bases.values() if not is_own(base) and code.module_of(base) not in _NEUTRAL_MODULES]
    connection = not _CONNECTION_METHODS.isdisjoint(members) or code.class_name(cls).endswith(_CONNECTION_NAMES)
    data = not _DATA_CLASSES.isdisjoint(bases) or not members.isdisjoint(("__dataclass_fields__", "__attrs_attrs__"))
    if connection and not is_own(cls):
        return RESOURCE
    if not data and any(map(_is_container, library)):
        return _container(cls)
    if not (data or is_own(cls)):
        return RESOURCE
    hiding = [] if data else library
    return object_shape(cls, Form.EQUIPMENT if hiding else Form.OBJECT, hiding=hiding)


def qualified_bases(cls: type) -> dict[str, type]:
    return {f"{code.module_of(base)}.{code.class_name(base)}": base for base in code.class_mro(cls)}


def is_own(cls: type) -> bool:
    return code.is_program(code.module_of(cls))


def fields_of(obj: object) -> Mapping[str, Any]:
    try:
        fields: Mapping[str, Any] = object.__getattribute__(obj, "__dict__")
    except AttributeError:
        return {}
    return fields


def has_weak_references(cls: type) -> bool:
    return bool(type.__dict__["__weakrefoffset__"].__get__(cls))


def _is_container(cls: type) -> bool:
    members = code.class_dict(cls)
    return "__len__" in members and code.module_of(cls) not in ("os", "weakref", "_weakrefset")


def _container(cls: type) -> Shape:
    """A library's container is read as it is laid out, with no help from its code."""
    if not type.__dict__["__flags__"].__get__(cls) & _HAS_REFERENTS:
        return Shape(Form.OPAQUE)
    members = [member for base in code.class_mro(cls) for member in code.class_dict(base).items()]
    in_python = any(name == "__len__" and not _is_built_in(member) for name, member in members)
    fields = instance_fields(cls, frozenset(name for name, member in members if type(member) is cached_property))

    def read(obj: object) -> dict[Hashable, object]:
        parts = list(fields(obj).values()) if in_python else get_referents(obj)
        return {WHOLE: [Unreadable() if _is_foreign(type(part)) else part for part in parts]}

    return Shape(Form.OBJECT, read, program=True, library=True, weak=has_weak_references(cls))


class Unreadable:
    """Stands for the part of a container that is kept in compiled code."""


def _is_built_in(member: object) -> bool:
    return type(member) is type(list.__len__)


def _is_foreign(cls: type) -> bool:
    standard = id(cls) in ATOM_IDS or code.module_of(cls).partition(".")[0] in sys.stdlib_module_names
    return not (standard or shape_of(cls) is not RESOURCE or type.__dict__["__flags__"].__get__(cls) & _HAS_REFERENTS)


def object_shape(cls: type, form: int, *, hiding: Collection[type], keeping: Collection[str] = ()) -> Shape:
    read = program_fields(cls, hiding, keeping)
    return Shape(form, read, program=True, weak=has_weak_references(cls), plain_object=not hiding)


def subclass_fields(cls: type) -> Fields | None:
    """Reads what the program's subclass adds to a library's class. None if it is the library's own."""
    return program_fields(cls, [base for base in code.class_mro(cls) if not is_own(base)]) if is_own(cls) else None


def program_fields(cls: type, hiding: Collection[type], keeping: Collection[str] = ()) -> Fields:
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
                code.learn_declared(base, members[declared])
        if is_own(base):
            defaults |= {name: v for name, v in members.items() if id(type(v)) in ATOM_IDS and name[:2] != "__"}
            for _, function in code.methods(base):
                code.learn_code(function.__code__)
    code.learn(keeping)
    return instance_fields(cls, frozenset(hidden.difference(keeping)), defaults)


def instance_fields(cls: type, hidden: frozenset[str] = frozenset(), defaults: dict[Any, Any] | None = None) -> Fields:
    members = [member for base in code.class_mro(cls) for member in code.class_dict(base).items()]
    descriptors = (GetSetDescriptorType, MemberDescriptorType)
    get_dict = next((m.__get__ for n, m in members if n == "__dict__" and any(type(m) is d for d in descriptors)), None)
    slots = [
        (n, m.__get__) for n, m in members if type(m) is MemberDescriptorType and n != "__dict__" and n not in hidden
    ]

    def from_dict(obj: object) -> dict[Hashable, Any]:
        found = {}
        for name, value in dict.items(get_dict(obj)) if get_dict else ():
            if name not in hidden:
                found[name] = value
        return found

    def from_all(obj: object) -> dict[Hashable, Any]:
        found = from_dict(obj)
        for name, get in slots:
            try:
                found[name] = get(obj)
            except AttributeError:  # it is not set
                continue
        return defaults | found if defaults else found

    return from_all if slots or defaults else from_dict

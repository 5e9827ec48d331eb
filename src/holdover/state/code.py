"""What the program's code says about its state: which names it uses, and which code is the program's."""

import dis
import linecache
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import repeat
from operator import is_
from types import CodeType, FunctionType
from typing import NamedTuple

UNKNOWN_NAME = "<key>"

_STANDARD_LIBRARY = (sysconfig.get_path("stdlib"), "<frozen")
_OPERATIONS = [dis.opmap[name] for name in ("LOAD_GLOBAL", "STORE_GLOBAL", "STORE_ATTR", "IMPORT_NAME")]
_SHIFTS = {dis.opmap["LOAD_GLOBAL"]: 1, dis.opmap["IMPORT_NAME"]: 2 * (sys.version_info >= (3, 15))}  # flag bits
_MOST_NAMES = 100_000
_program_packages = {"__main__"}
vocabulary: set[str] = set()
assigned: set[str] = set()  # the attributes and globals that the program's code sets, other than in constructors

# Through type's own descriptors, so that a metaclass has no say.
class_dict = type.__dict__["__dict__"].__get__
class_mro = type.__dict__["__mro__"].__get__
class_name = type.__dict__["__name__"].__get__
_class_module = type.__dict__["__module__"].__get__


class Names(NamedTuple):
    used: frozenset[str]
    globals: frozenset[str]
    rebound_globals: frozenset[str]
    stored_attributes: frozenset[str]
    imports: frozenset[str]


def module_of(cls: type) -> str:
    module = _class_module(cls)
    return module if type(module) is str else ""


def claim(module: str) -> None:
    """Counts a package as the program's own even if it is installed, because it defines handlers or tools."""
    package = module.partition(".")[0]
    if package not in sys.stdlib_module_names:
        _program_packages.add(package)


def is_program(module: object) -> bool:
    """Whether a module is the program's, as opposed to the standard library's or an installed library's."""
    if type(module) is not str:
        return False
    package = module.partition(".")[0]
    if package in _program_packages:
        return True
    loaded = sys.modules.get(package)
    if loaded is None:
        return package not in sys.stdlib_module_names
    namespace = object.__getattribute__(loaded, "__dict__")
    place = namespace.get("__file__") or next(iter(namespace.get("__path__", ())), "")
    if not place:
        return package not in sys.stdlib_module_names
    return not (place.startswith(_STANDARD_LIBRARY) or "site-packages" in place or "dist-packages" in place)


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from nested_code(constant)


def constants(code: CodeType) -> Iterator[str]:
    for part in nested_code(code):
        for constant in part.co_consts:
            group = constant if type(constant) in (tuple, frozenset) else (constant,)
            yield from (item for item in group if type(item) is str)


@lru_cache(maxsize=4096)
def names(code: CodeType) -> Names:
    found: dict[int, set[str]] = {operation: set() for operation in _OPERATIONS}
    used: set[str] = set()
    for part in nested_code(code):
        used.update(part.co_names, part.co_freevars)
        # Raw bytes, since dis is ten times slower and this runs inside the program's first request.
        raw, extension = part.co_code, 0
        for operation, low_byte in zip(raw[::2], raw[1::2], strict=True):
            argument = extension | low_byte
            extension = argument << 8 if operation == dis.EXTENDED_ARG else 0
            if operation in found:
                found[operation].add(part.co_names[argument >> _SHIFTS.get(operation, 0)])
    loaded, rebound, stored, imports = map(frozenset, found.values())
    return Names(frozenset(used), loaded | rebound, rebound, stored, imports)


def learn_code(code: CodeType) -> None:
    found = names(code)
    if code.co_name not in ("__init__", "__post_init__") and len(assigned) < _MOST_NAMES:
        assigned.update(found.stored_attributes, found.rebound_globals)
    if not _was_generated(code):
        learn((*found.used, *code.co_varnames, *(text for text in constants(code) if len(text) <= 64)))


def _was_generated(code: CodeType) -> bool:
    """Code that was made from a string at run time may have a user's words in it. A notebook keeps its source."""
    if (file := code.co_filename) == "<string>":  # as `python -c` is, and the methods that a dataclass is given
        return sys.orig_argv[1:2] != ["-c"] or code.co_name[:2] == "__"
    return file[:1] == "<" and file != "<stdin>" and file not in linecache.cache


def learn(known: Iterable[object]) -> None:
    if len(vocabulary) < _MOST_NAMES:
        vocabulary.update(name for name in known if type(name) is str)


def learn_declared(cls: type, fields: Iterable[object]) -> None:
    """Learns the fields that a class's module spells out. One that is made at run time may have a user's for names."""
    learn((_words_in(module_of(cls)) or set()).intersection(name for name in fields if type(name) is str))


@lru_cache(maxsize=64)
def _words_in(module: str) -> set[str] | None:
    file = vars(sys.modules[module]).get("__file__") if module in sys.modules else None
    if type(file) is not str or not file.endswith(".py"):
        return None
    return set(re.findall(r"\w+", "".join(linecache.getlines(file)))) or None


def is_constant(name: object) -> bool:
    return type(name) is str and name in vocabulary


def are_all_made_up(keys: list[object]) -> bool:
    """Whether they are texts, and none is a constant. It spares a large cache a question for each key."""
    return all(map(is_, map(type, keys), repeat(str))) and vocabulary.isdisjoint(keys)


def shown(name: object) -> str:
    """A name as it may appear in a path: itself only if it is written in the program's code."""
    return name if type(name) is str and name in vocabulary else UNKNOWN_NAME


def shown_class(cls: type) -> str:
    name: str = class_name(cls)
    if name not in vocabulary:
        words = _words_in(module_of(cls)) if "__module__" in class_dict(cls) else None
        if words is not None and name.partition("[")[0] not in words and not _is_exported(cls, name):
            return "<type>"
        vocabulary.add(name)
    return name


def _is_exported(cls: type, name: str) -> bool:
    return vars(sys.modules[module_of(cls)]).get(name) is cls


def methods(cls: type) -> Iterator[tuple[str, FunctionType]]:
    """The functions that a class defines itself, from under descriptors and library decorators."""
    for name, member in list(class_dict(cls).items()):
        kind = type(member)
        if kind is staticmethod or kind is classmethod:
            member = member.__func__
        elif kind is property:
            member = member.fget
        elif kind is cached_property:
            member = member.func
        while is_proxy(member):
            member = member.__wrapped__
        if type(member) is FunctionType:
            yield name, undecorated(member)


def is_proxy(member: object) -> bool:
    """Instrumentation, holdover's included, puts wrapt's proxies in place of methods."""
    return "FunctionWrapper" in map(class_name, class_mro(type(member))) and hasattr(member, "__wrapped__")


def undecorated(function: FunctionType) -> FunctionType:
    for _ in range(8):
        inner = function.__dict__.get("__wrapped__")
        if type(inner) is not FunctionType or function.__globals__ is inner.__globals__:
            break
        function = inner
    return function


def site(code: CodeType) -> tuple[str, int]:
    return code.co_filename, code.co_firstlineno

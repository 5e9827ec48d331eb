"""The state that code reaches besides its own object: globals, closures, defaults and class attributes.

It is worked out once for each function and class, so code that reaches nothing costs nothing.
"""

import builtins
import weakref
from collections.abc import Hashable
from dataclasses import dataclass
from enum import EnumType
from gc import get_referents
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any

from holdover.state import code
from holdover.state.classes import fields_of
from holdover.state.shapes import ATOM_IDS, Form, Shape, shape_of

_NOT_VARIABLES = ("_abc_impl", "_is_protocol", "_is_runtime_protocol", "model_config", "_fields", "_field_defaults")


@dataclass(slots=True)
class FunctionReach:
    program: bool
    bare: bool  # it had no attributes when it was first met
    reaches: bool = False  # it names globals or modules of the program, or has a default that can change
    variables: tuple[str, ...] = ()  # globals that hold data
    leads: tuple[str, ...] = ()  # globals that are the program's functions, classes and modules
    imports: tuple[str, ...] = ()  # modules that it imports as it runs


@dataclass(slots=True, weakref_slot=True)
class ClassReach:
    """Weak references only: a class that is defined inside a function must still be collected."""

    classes: list[tuple[weakref.ref[type], frozenset[str]]]  # with the members that are not variables
    methods: list[weakref.ref[FunctionType]]  # those that reach something
    code: dict[str, list[CodeType]]  # its methods, by name
    entries: list[CodeType]  # those that a library, or the interpreter, calls
    defaults: set[int]  # the addresses of the collections that are default arguments of its constructors
    site: tuple[str, int] | None


_functions: dict[int, FunctionReach] = {}
_classes: dict[int, ClassReach] = {}


def of_function(function: FunctionType) -> FunctionReach:
    body = function.__code__
    reach = _functions.get(id(body))
    if reach is None:
        program = code.is_program(function.__globals__.get("__name__"))
        reach = _functions[id(body)] = FunctionReach(program, not function.__dict__)
        weakref.finalize(body, _functions.pop, id(body), None).atexit = False
        if reach.program:
            code.learn_code(body)
            _sort_globals(function, reach)
            reach.reaches = bool(reach.variables or reach.leads or reach.imports or mutable_defaults(function))
    return reach


class Inert(list[CodeType]):
    """The code of functions that lead to no state, for a reader to take note of all at once."""

    def __add__(self, other: list[CodeType]) -> "Inert":  # type: ignore[override]
        return Inert([*self, *other])


def shape_for(cls: type) -> Shape | None:
    return Shape(Form.CODE) if cls is Inert else None


def is_inert(function: FunctionType) -> bool:
    found = of_function(function)
    return found.program and not (found.reaches or function.__closure__ or function.__dict__)


def _sort_globals(function: FunctionType, reach: FunctionReach) -> None:
    names, namespace = code.names(function.__code__), function.__globals__
    variables, leads = [], []
    for name in sorted(names.globals):
        if name in names.rebound_globals or (name not in namespace and not hasattr(builtins, name)):
            variables.append(name)
        elif name in namespace and name[:2] != "__":
            value = namespace[name]
            form = Form.VALUE if id(type(value)) in ATOM_IDS else shape_of(type(value)).form
            if form > Form.CODE:
                variables.append(name)
            elif form == Form.CODE and _leads_somewhere(value):
                leads.append(name)
    reach.variables, reach.leads = tuple(variables), tuple(leads)
    reach.imports = tuple(name for name in sorted(names.imports) if name and code.is_program(name))


def _leads_somewhere(value: Any) -> bool:
    if issubclass(type(value), ModuleType):
        return code.is_program(namespace_of(value).get("__name__"))
    if issubclass(type(value), EnumType):
        return code.is_program(code.module_of(value)) and any(attributes_of_members(value).values())
    if issubclass(type(value), type):
        return code.is_program(code.module_of(value)) and shape_of(value).form in (Form.EQUIPMENT, Form.OBJECT)
    if type(value) is FunctionType:
        return code.is_program(code.undecorated(value).__globals__.get("__name__"))
    return True


def namespace_of(holder: ModuleType | FunctionType) -> dict[str, Any]:
    if type(holder) is FunctionType:
        return holder.__globals__
    namespace: dict[str, Any] = code.class_dict(ModuleType)["__dict__"].__get__(holder)
    return namespace


def attributes_of_members(enum: type) -> dict[str, dict[Hashable, Any]]:
    """What the program has set on each member. Most enums have nothing there."""
    return {
        name: {field: value for field, value in dict(fields_of(member)).items() if not field.endswith("_")}
        for name, member in list(code.class_dict(enum)["_member_map_"].items())
    }


def cached_result(cached: object) -> object:
    """What a cached function holds for a call with no arguments, read without calling it."""
    held = get_referents(cached)
    # A bounded cache lists each key before its result; an unbounded one has a dict.
    for key, result in pairwise(held):
        if type(key) is tuple and not key:
            return result
    return next((each[()] for each in held if type(each) is dict and () in each), None)


def mutable_defaults(function: FunctionType) -> dict[str, Any]:
    body, positional = function.__code__, function.__defaults__ or ()
    names = body.co_varnames[body.co_argcount - len(positional) : body.co_argcount]
    defaults = dict(zip(names, positional, strict=False)) | (function.__kwdefaults__ or {})
    return {name: value for name, value in defaults.items() if id(type(value)) not in ATOM_IDS}


def of_class(cls: type) -> ClassReach:
    reach = _classes.get(id(cls))
    if reach is None:
        reach = _classes[id(cls)] = _class_reach(cls)
        weakref.finalize(cls, _classes.pop, id(cls), None).atexit = False
    return reach


def _class_reach(cls: type) -> ClassReach:
    bases = code.class_mro(cls)
    own = [base for base in bases if code.is_program(code.module_of(base))]
    functions = [
        (name, f) for base in own for name, f in code.methods(base) if name not in ("__init__", "__post_init__")
    ]
    used = set().union(*(code.names(function.__code__).used for _, function in functions))
    library_names = {name for base in bases[:-1] if not any(base is o for o in own) for name in code.class_dict(base)}
    # A library's decorator, such as the one that marks a handler, means that the library calls it.
    decorated = {name for base in own for name, f in code.methods(base) if _is_decorated(base, name, f)}
    by_name: dict[str, list[CodeType]] = {}
    for name, function in functions:
        by_name.setdefault(name, []).append(function.__code__)
    constructors = [f for base in own for name, f in code.methods(base) if name == "__init__"]
    defaults = [value for function in constructors for value in mutable_defaults(function).values()]
    return ClassReach(
        [(weakref.ref(base), fixed) for base in own if (fixed := _fixed_members(base, used)) is not None],
        [weakref.ref(function) for _, function in functions if _reaches_something(function)],
        by_name,
        [f.__code__ for name, f in functions if name in library_names or name in decorated or name[:2] == "__"],
        {id(value) for value in defaults if shape_of(type(value)).form >= Form.SEQUENCE},
        next((code.site(function.__code__) for _, function in functions), None),
    )


def _is_decorated(cls: type, name: str, function: FunctionType) -> bool:
    member = code.class_dict(cls)[name]
    return code.is_proxy(member) or (
        type(member) is FunctionType and (member is not function or bool(function.__dict__))
    )


def _fixed_members(cls: type, used: set[str]) -> frozenset[str] | None:
    """The members of a class that are not variables, or None if it can have no variable."""
    members = code.class_dict(cls)
    fields = members.get("__dataclass_fields__", ())
    fixed = frozenset(
        name
        for name, member in members.items()
        if name[:2] == "__"
        or name in _NOT_VARIABLES
        or (id(type(member)) in ATOM_IDS and name in fields and name not in used)
        or (id(type(member)) not in ATOM_IDS and shape_of(type(member)).form <= Form.CODE)
    )
    names_itself = not used.isdisjoint(("type", code.class_name(cls))) or any(
        type(member) is classmethod for member in members.values()
    )
    return fixed if len(fixed) < len(members) or names_itself else None


def _reaches_something(function: FunctionType) -> bool:
    reach = of_function(function)
    cells = [name for name in function.__code__.co_freevars if name != "__class__"]
    return reach.reaches or (reach.program and bool(cells))

"""One look at everything that an object can reach, through its fields and through its code."""

import sys
from functools import partial
from itertools import chain
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from holdover.state import code, reach
from holdover.state.cells import MOST_LINKS, CellReader, Place
from holdover.state.holders import Holder, global_holder_of, holder_of
from holdover.state.parts import Parts
from holdover.state.shapes import ATOM_IDS, CACHED, Form, known_shape, shape_of


def take(root: object, path: str, parts: Parts | None = None) -> "Snapshot":
    """Looks at an object that can be weakly referenced."""
    snapshot = Snapshot(parts=parts)
    snapshot._object(root, known_shape(id(type(root))) or shape_of(type(root)), holder_of(root), path, "own", 0)
    return snapshot


class Snapshot(CellReader, eq=False):
    def code(self) -> list[CodeType]:
        """The code that a call on the root may run: what libraries call, and the methods that this names in turn."""
        found = {id(body): body for body in chain(self.functions, *(each.entries for each in self.classes))}
        queue = list(found.values())
        for body in queue:
            for name in code.names(body).used:
                for method in chain.from_iterable(each.code.get(name, ()) for each in self.classes):
                    if found.setdefault(id(method), method) is method and len(found) > len(queue):
                        queue.append(method)
        return queue

    def code_that_uses(self, name: str) -> list[CodeType]:
        found = self.functions
        for each in self.classes:
            found = found + each.mentions.get(name, [])
        return found

    def _first_visit(self, key: object) -> bool:
        if key in self._digests:
            return False
        self._digests[key] = 0
        return True

    def _code(self, value: Any, path: str, depth: int) -> None:
        if depth > MOST_LINKS or not self._first_visit(("code", id(value))):
            return
        kind = type(value)
        if kind is FunctionType:
            self._function(value, path, depth)
            if reach.of_function(value).program:
                self.functions.append(value.__code__)
        elif kind is MethodType or kind is partial:
            # These have no cells themselves; what they are bound to may.
            bound = [value.__func__, value.__self__] if kind is MethodType else [value.func, *value.args]
            bound += value.keywords.values() if kind is partial else ()
            self._search(bound, shape_of(list), Place(Holder(0), path, "shared", True, True), depth)
        elif kind is CACHED:
            self._singleton(value, path, depth)
        elif issubclass(kind, type) and (shape := shape_of(value)).program and shape.form <= Form.OBJECT:
            found = reach.of_class(value, shape)
            self.classes.append(found)
            self._class(found, path, depth)

    def _singleton(self, cached: Any, path: str, depth: int) -> None:
        """`@functools.cache` on a function with no arguments. With arguments, it is a memo of a pure function."""
        function = cached.__wrapped__
        if type(function) is FunctionType and reach.of_function(function).program and not function.__code__.co_argcount:
            place = Place(holder_of(cached), f"{path}.globals", "cached", True, True, code.site(function.__code__))
            self._cells(place, {function.__code__.co_name: reach.cached_result(cached)}, depth + 1)

    def _class(self, found: reach.ClassReach, path: str, depth: int) -> None:
        for ref, fixed in found.classes:
            if (cls := ref()) is not None and self._first_visit(("class", id(cls))):
                fields = {n: v for n, v in list(code.class_dict(cls).items()) if n not in fixed and n[:2] != "__"}
                place = Place(holder_of(cls), f"{path}.{code.class_name(cls)}", "class", True, site=found.site)
                self._cells(place, fields, depth + 1)
        for method in found.methods:
            if (function := method()) is not None and self._first_visit(("method", id(function))):
                self._function(function, path, depth)

    def _function(self, function: FunctionType, path: str, depth: int) -> None:
        found, body = reach.of_function(function), function.__code__
        for name, cell in zip(body.co_freevars, function.__closure__ or (), strict=True):
            if name != "__class__":
                self._closure(cell, name, path, body if found.program else None, depth)
        if not found.program:
            return
        if (function.__defaults__ or function.__kwdefaults__) and (defaults := reach.mutable_defaults(function)):
            place = Place(holder_of(function), f"{path}.defaults", "default", True, site=code.site(body))
            self._cells(place, defaults, depth + 1)
        if attributes := function.__dict__ and {n: v for n, v in function.__dict__.items() if n[:1] != "_"}:
            place = Place(
                self._loose(function.__dict__), f"{path}.{body.co_name}", "global", True, site=code.site(body)
            )
            self._cells(place, attributes, depth + 1)
        for name in found.variables:
            self._global(function.__globals__, name, path, body, depth)
        for name in found.leads:
            self._lead(function.__globals__.get(name), path, body, depth + 1)
        for name in found.imports:
            self._lead(sys.modules.get(name), path, body, depth + 1)

    def _closure(self, cell: CellType, name: str, path: str, body: CodeType | None, depth: int) -> None:
        """A library's closure, which has no `body`, is followed only to the functions that it wraps."""
        try:
            fields = {name: cell.cell_contents}
        except ValueError:
            fields = {name: None}
        form = _form(fields[name])
        if form == Form.CODE:
            self._code(fields[name], path, depth + 1)
        elif body and form != Form.RESOURCE and self._first_visit(id(cell)):
            place = Place(self._loose(cell), f"{path}.closure", "closure", True, site=code.site(body))
            self._cells(place, fields, depth + 1)

    def _global(self, namespace: dict[str, Any], name: str, path: str, body: CodeType, depth: int) -> None:
        if self._first_visit((id(namespace), name)):
            place = Place(global_holder_of(namespace, name), f"{path}.globals", "global", True, site=code.site(body))
            self._cells(place, {name: namespace.get(name)}, depth + 1)

    def _lead(self, value: Any, path: str, body: CodeType, depth: int) -> None:
        """Follows a function or a class, or the members of one of the program's modules that this code names."""
        if not issubclass(type(value), ModuleType):
            self._code(value, path, depth)
            return
        namespace = reach.namespace_of(value)
        if not code.is_program(namespace.get("__name__")) or not self._first_visit((id(value), id(body))):
            return
        for name in sorted(code.names(body).used & namespace.keys()):
            form = _form(namespace.get(name))
            if form == Form.CODE:
                self._lead(namespace.get(name), path, body, depth + 1)
            elif form != Form.RESOURCE and name[:2] != "__":
                self._global(namespace, name, path, body, depth)


def _form(value: object) -> int:
    return Form.VALUE if id(type(value)) in ATOM_IDS else shape_of(type(value)).form

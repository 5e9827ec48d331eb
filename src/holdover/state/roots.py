"""One look at everything that a root can reach, through its fields and through its code."""

import sys
import weakref
from collections.abc import Callable, Hashable
from enum import EnumType
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from holdover.state import code, reach
from holdover.state.branches import Branches
from holdover.state.fields import MOST_LINKS, FieldReader
from holdover.state.nodes import Node, Nodes
from holdover.state.pacing import Round
from holdover.state.shapes import ATOM_IDS, Form, known_shape, shape_of
from holdover.state.snapshots import Code, Look, Named, Place, Snapshot
from holdover.state.standard import CACHED

_NEAR_THE_ROOT = 3


def look_at(root: object, path: str, nodes: Nodes, branches: Branches, now: Round, *, unfolded: bool = False) -> Look:
    """The root must be an object that can be weakly referenced."""
    look = Look(Snapshot([], Code()), [], [], [])
    shape = known_shape(id(type(root))) or shape_of(type(root))
    place = Place(nodes.of(root), path, "field", shape.private is not False, shape.program, shape.trusted_names)
    _Reader(nodes, None if unfolded or now.tables.unlimited else branches, now, look)._object(root, shape, place, 0)
    return look


class _Reader(FieldReader, eq=False):
    def _first_visit(self, key: Hashable) -> bool:
        if key in self.visited:
            return False
        self.visited[key] = 0
        return True

    def _code(self, value: Any, path: str, depth: int) -> None:
        kind = type(value)
        if kind is reach.Inert:
            self.look.snapshot.code.functions += value
        elif not self._first_visit(("code", id(value))):
            return
        if kind is FunctionType:
            found = reach.of_function(value)
            if found.program:
                self.look.snapshot.code.functions.append(value.__code__)
            if (found.leads or found.variables) and depth <= _NEAR_THE_ROOT and not value.__closure__:
                self._as_branch(value, path, partial(self._function, value, path, depth))
            elif found.reaches or value.__closure__ or value.__dict__:
                self._function(value, path, depth)
        elif kind is MethodType or kind is partial:
            # What they are bound to may have fields.
            self.look.others += 1
            bound = [value.__func__, value.__self__] if kind is MethodType else [value.func, *value.args]
            if kind is partial and value.keywords:
                place = Place(self.nodes.of(value), f"{path}.partial", "closure", False, True, True)
                self._fields(place, {"keywords": value.keywords}, depth)
            self._search(bound, shape_of(list), Place(Node(0), path, "field", False, True, True), depth)
        elif kind is CACHED:
            self._singleton(value, path, depth)
        elif issubclass(kind, EnumType):
            self._members(value, path, depth)
        elif issubclass(kind, type) and (shape := shape_of(value)).program and shape.form <= Form.OBJECT:
            self.look.snapshot.code.classes.append(reach.of_class(value))
            self._class(reach.of_class(value), path, depth)

    def _reach(self, found: reach.ClassReach, path: str, depth: int) -> None:
        self._as_branch(found, path, partial(self._class, found, path, depth))

    def _as_branch(self, owner: object, path: str, read: Callable[[], None]) -> None:
        """Reads what a class's or a function's code leads to, under a place with no fields of its own."""
        if self.branches is None:
            read()
        elif self._first_visit(("branch", id(owner))):
            top = Place(self.nodes.variable(owner, "reach"), path, "global", False, False)
            self.branches.read(self.look, self.round, top, partial(self._under, top, read))

    def _under(self, top: Place, read: Callable[[], None]) -> int:
        self._enter(top, {})
        read()
        return 0

    def _singleton(self, cached: Any, path: str, depth: int) -> None:
        """`@functools.cache` on a function with no arguments. With arguments, it is a memo of a pure function."""
        function = cached.__wrapped__
        if type(function) is FunctionType and reach.of_function(function).program and not function.__code__.co_argcount:
            site = code.site(function.__code__)
            place = Place(self.nodes.of(cached), f"{path}.globals", "cached", False, True, True, site)
            self._fields(place, {function.__code__.co_name: reach.cached_result(cached)}, depth + 1)

    def _members(self, enum: type, path: str, depth: int) -> None:
        for name, fields in reach.attributes_of_members(enum).items() if code.is_program(code.module_of(enum)) else ():
            where = f"{path}.{code.shown_class(enum)}.{code.shown(name)}"
            if fields:
                self._fields(Place(self.nodes.variable(enum, name), where, "global", False, True), fields, depth + 1)

    def _class(self, found: reach.ClassReach, path: str, depth: int) -> None:
        for ref, fixed in found.classes:
            if (cls := ref()) is not None and self._first_visit(("class", id(cls))):
                fields = {n: v for n, v in list(code.class_dict(cls).items()) if n not in fixed and n[:2] != "__"}
                place = Place(
                    self.nodes.of(cls), f"{path}.{code.shown_class(cls)}", "class", True, True, site=found.site
                )
                self._fields(place, fields, depth + 1)
        for method in found.methods:
            if (function := method()) is not None and self._first_visit(("method", id(function))):
                self._function(function, path, depth)

    def _function(self, function: FunctionType, path: str, depth: int) -> None:
        if depth > 8 * MOST_LINKS:
            self._unchecked("too-deep", path)
            return
        found, body = reach.of_function(function), function.__code__
        for name, cell in zip(body.co_freevars, function.__closure__ or (), strict=True):
            if name != "__class__":
                self._closure(cell, name, path, body if found.program else None, depth)
        if not found.program:
            return
        site = code.site(body)
        if (function.__defaults__ or function.__kwdefaults__) and (defaults := reach.mutable_defaults(function)):
            self._fields(
                Place(self.nodes.of(function), f"{path}.defaults", "default", True, True, site=site), defaults, 1
            )
        if attributes := function.__dict__ and {n: v for n, v in function.__dict__.items() if n[:1] != "_"}:
            node = self.nodes.variable(function, "attributes")
            node.digests = {} if node.digests is None and found.bare else node.digests
            self._fields(Place(node, f"{path}.{body.co_name}", "global", False, True, site=site), attributes, 1)
        self._globals(function, found.variables, found.leads, path, body, depth)
        for name in found.imports:
            self.look.others += 1
            self._lead(sys.modules.get(name), path, body, depth + 1)

    def _closure(self, cell: CellType, name: str, path: str, body: CodeType | None, depth: int) -> None:
        """A library's closure, which has no `body`, is followed only to the functions that it wraps."""
        fields: dict[Hashable, Any]
        try:
            fields = {name: cell.cell_contents}
        except ValueError:
            fields = {name: None}
        form = _form(fields[name])
        self.look.others += 1
        if form == Form.CODE:
            self._code(fields[name], path, depth + 1)
        elif body and form != Form.RESOURCE and self._first_visit(id(cell)):
            self._fields(
                Place(self._loose(cell), f"{path}.closure", "closure", False, True, site=code.site(body)), fields, 1
            )

    def _globals(
        self, holder: Any, variables: tuple[str, ...], leads: tuple[str, ...], path: str, body: CodeType, depth: int
    ) -> None:
        """`holder` is the function or the module whose namespace they are in."""
        namespace, where, site = reach.namespace_of(holder), f"{path}.globals", code.site(body)
        self.look.named.append(Named(weakref.ref(holder), variables, leads))
        for name in variables:
            if self._first_visit(key := (id(namespace), name)):
                place = Place(self.nodes.variable(self.nodes, key), where, "global", False, True, site=site, named=True)
                self._fields(place, {name: namespace.get(name)}, 1)
        for name in leads:
            self._lead(namespace.get(name), path, body, depth + 1)

    def _lead(self, value: Any, path: str, body: CodeType, depth: int) -> None:
        """Follows a function or a class, or the members of one of the program's modules that this code names."""
        if not issubclass(type(value), ModuleType):
            self._code(value, path, depth)
            return
        namespace = reach.namespace_of(value)
        if code.is_program(namespace.get("__name__")) and self._first_visit((id(value), id(body))):
            forms = {name: _form(namespace.get(name)) for name in sorted(code.names(body).used & namespace.keys())}
            variables = tuple(name for name, form in forms.items() if form > Form.CODE and name[:2] != "__")
            leads = tuple(name for name, form in forms.items() if form <= Form.CODE)
            self._globals(value, variables, leads, path, body, depth)


def _form(value: object) -> int:
    return Form.VALUE if id(type(value)) in ATOM_IDS else shape_of(type(value)).form

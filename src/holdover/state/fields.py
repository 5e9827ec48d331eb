"""Reads an object's fields into digests, and goes on into the objects that they hold.

This runs around every handler, so its records are msgspec structs, which are built in C.
"""

from collections.abc import Hashable
from contextvars import ContextVar
from functools import partial
from sys import getrefcount
from types import FunctionType, MethodType
from typing import Any

from msgspec import Struct

from holdover import health
from holdover.records import READ_LATER, Reason, Unchecked
from holdover.state import code, digest, pacing, reach
from holdover.state.branches import Branches
from holdover.state.nodes import Node, Nodes
from holdover.state.pacing import Round
from holdover.state.shapes import ATOM_IDS, WHOLE, Form, Shape, known_shape, shape_of
from holdover.state.snapshots import Change, Look, Place, Route

MOST_LINKS = 12
_MOST_NODES = 400
_MOST_FIELDS = 200
_MOST_ITEMS_SEARCHED = 64
_THE_REST = "<the rest>"  # of an object's very many fields, in a dict that is made for each look
_LOOKS_SKIPPED = 2_000


def _count_with_one_owner() -> int:
    """The reference count of a value with one owner, as it is taken below: from a copy, before a variable holds it."""
    owner: dict[int, list[None]] = {0: []}
    copy = owner.copy()
    return getrefcount(copy[0])


_ONE_OWNER = _count_with_one_owner()


class FieldReader(Struct, eq=False):
    nodes: Nodes
    branches: Branches | None
    round: Round
    look: Look
    visited: dict[Hashable, int] = {}  # the digest of each object that this look has met
    _defaults: set[int] | None = None

    def _code(self, value: Any, path: str, depth: int) -> None:
        raise NotImplementedError

    def _reach(self, found: reach.ClassReach, path: str, depth: int) -> None:
        raise NotImplementedError

    def _object(self, obj: object, shape: Shape, place: Place, depth: int) -> int:
        address, snapshot = id(obj), self.look.snapshot
        if address in self.visited:
            return self.visited[address]
        self.visited[address] = digest.RESOURCE
        if shape.session_id:
            snapshot.sessions.append(shape.session_id(obj))
        found = reach.of_class(type(obj)) if shape.program else None
        try:
            fields = shape.read(obj)
        except RuntimeError as error:  # another thread is writing to it
            health.raise_if_from_signal(error)
            self._unchecked("changing", place.path)
            return digest.RESOURCE
        for name in shape.lacks or ():
            self._unchecked("framework", f"{place.path}.{name}")
        if found and found.defaults:
            self._defaults = found.defaults | (self._defaults or set())
        digests = self._fields(place, fields, depth, shape.library)
        if found:
            snapshot.code.classes.append(found)
            if found.classes or found.methods:
                self._reach(found, place.path, depth)
        if shape.form == Form.OBJECT:
            self.visited[address] = digest.of_fields(digests)
        return self.visited[address]

    def _unchecked(self, reason: Reason, path: str) -> None:
        # Within a run, what is put off or in flux is read again before the next run starts.
        if self.round.starting or reason not in READ_LATER:
            self.look.snapshot.unchecked.append(Unchecked(reason, path))

    @property
    def _is_full(self) -> bool:
        """Globals do not count: the code limits their number."""
        places = self.look.snapshot.places
        if len(places) < _MOST_NODES or self.round.tables.unlimited:
            return False
        return sum(not place.named for place in places) >= _MOST_NODES

    def _loose(self, obj: object) -> Node:
        node = self.nodes.of_loose(obj)
        self.look.loose.append(node)
        return node

    def _enter(self, place: Place, fields: dict[Hashable, Any]) -> None:
        look = self.look
        look.snapshot.places.append(place)
        look.fields.append(fields)
        if place.program and (place.route != "field" or not place.private):
            look.snapshot.exposed.append(place.node)

    def _fields(self, place: Place, fields: dict[Any, Any], depth: int, library: bool = False) -> dict[Hashable, int]:
        self.look.work += pacing.FIELD * len(fields)
        self.look.others += not place.named
        if len(fields) > _MOST_FIELDS and not place.trusted_names:
            fields = _with_rest_as_one(fields, place.node)
        self._enter(place, fields)
        digests: dict[Hashable, int] = {}
        links: dict[Hashable, Node] = {}
        ages: dict[Hashable, int] = {}
        plain, loose = True, self.nodes.loose
        for name in fields:
            owners, value = getrefcount(fields[name]), fields[name]
            simple = digest.simple(value)
            shared = (owners > _ONE_OWNER or id(value) in loose) and id(type(value)) not in ATOM_IDS and not library
            if simple is not None and not shared:
                digests[name] = simple
                continue
            shape = known_shape(id(type(value))) or shape_of(type(value))
            if shape.form <= Form.EQUIPMENT or (shape.form == Form.OBJECT and (shape.weak or shared)):
                link, digests[name] = self._follow(value, shape, place, name, shared, depth)
                plain = False
            else:
                walk = self._walk(place, name, value, shape)
                self.look.snapshot.messages += walk.messages
                digests[name], ages[name], plain = walk.result, walk.age, plain and walk.plain
                # The framework passes its histories around freely, and a library's insides are its own.
                inside = (shared or walk.nested) and not library and (place.program or not walk.messages)
                link = self._inside(value, shape, place, name, shared, depth, walk) if inside else None
            if link is not None:
                links[name] = link
        node = place.node
        if node.digests is not None and node.digests != digests:
            self._compare(place, fields, digests, links, ages, library)
        node.digests, node.links, node.plain = digests, links, plain
        return digests

    def _walk(self, place: Place, name: Hashable, value: object, shape: Shape) -> digest.Walk:
        """Reads one field. What cannot be read keeps its last digest, and so never looks changed."""
        walk, node = digest.Walk(self.round, place.program or self.round.tables.unlimited), place.node
        if name is _THE_REST:
            walk.alias = id(value), id(node)
        reason: Reason = "too-large"
        try:
            if not (node.skips and node.skips.get(name, 0) > 0):
                walk.result = walk.digest(value, shape)
                walk.held, node.paced = None, node.paced or walk.paced
                self.look.others += walk.stale
                if walk.unchecked:
                    self._unchecked(walk.unchecked, place.path_to(name))
                    self.look.snapshot.unread |= walk.unread
                return walk
            node.skips[name] -= 1
        except digest.TooLarge:
            node.skips = (node.skips or {}) | {name: _LOOKS_SKIPPED}
        except (RuntimeError, ValueError, IndexError) as error:  # another thread is writing to it
            health.raise_if_from_signal(error)
            reason = "too-deep" if isinstance(error, RecursionError) else "changing"
        self._unchecked(reason, place.path_to(name))
        return digest.Walk(self.round, result=(node.digests or {}).get(name, digest.UNREAD), plain=False, read=False)

    def _compare(
        self,
        place: Place,
        fields: dict[Hashable, Any],
        digests: dict[Hashable, int],
        links: dict[Hashable, Node],
        ages: dict[Hashable, int],
        library: bool = False,
    ) -> None:
        before, old_links = place.node.digests or {}, place.node.links
        for name in digests | before:
            old, new = before.get(name, digest.NOTHING), digests.get(name, digest.NOTHING)
            if old != new and old != digest.UNREAD:
                link = links.get(name)
                within = link is not None and link is old_links.get(name)
                borrowed = link is not None and link.shared
                change = Change(place, name, old, new, fields.get(name), ages.get(name, 0), within, borrowed, library)
                self.look.changes.append(change)

    def _place(self, node: Node, value: object, shape: Shape, above: Place, name: Hashable, shared: bool) -> Place:
        """What has one owner has that owner's nature. What has several is shared on purpose, or is a default."""
        route: Route = above.route
        if node.digests is None:
            node.sole = not shared
        if shape.private is not None:
            private = shape.private
        elif self._defaults and id(value) in self._defaults:
            private, route = True, "default"
        else:
            private = above.private and (node.sole or not shared)
        node.shared = node.shared or (node.digests is not None and not private)
        if shared and shape.program:
            self.look.snapshot.exposed.append(node)
        path = above.path_to(name)
        return Place(node, path, route, private, shape.program, shape.trusted_names, above.site, shape.plain_object)

    def _follow(
        self, value: Any, shape: Shape, place: Place, name: Hashable, shared: bool, depth: int
    ) -> tuple[Node | None, int]:
        """Goes into a value that is a node in its own right, or code that leads to some."""
        if shape.form == Form.RESOURCE:
            return None, digest.RESOURCE
        if depth >= MOST_LINKS or self._is_full:
            if shape.form == Form.OBJECT:
                return None, self._walk(place, name, value, shape).result
            self._unchecked("too-deep" if depth >= MOST_LINKS else "too-large", place.path_to(name))
            return None, digest.RESOURCE
        if shape.form == Form.CODE:
            self._code(value, place.path_to(name), depth + 1)
            return None, digest.RESOURCE
        if shape.owner:
            node = self.nodes.variable(shape.owner(), id(value))
        else:
            node = self.nodes.of(value) if shape.weak else self._loose(value)
        inner = self._place(node, value, shape, place, name, shared)
        if shape.owner:
            inner.route = "context" if type(value) is ContextVar else "thread"
            self.look.snapshot.exposed.append(Node(0))  # a look from another task or thread does not read the same
        if inner.private or id(value) in self.visited or self.branches is None:
            return node, self._object(value, shape, inner, depth + 1)
        read = partial(self._object, value, shape, inner, depth + 1)
        self.visited[id(value)] = result = self.branches.read(self.look, self.round, inner, read)
        return node, result

    def _inside(
        self, value: Any, shape: Shape, place: Place, name: Hashable, shared: bool, depth: int, walk: digest.Walk
    ) -> Node | None:
        """Makes a node of a collection that has a second owner, and looks in a small one for more nodes."""
        link, inner = None, Place(Node(0), place.path_to(name), place.route, place.private, True, True, place.site)
        if shared and (shape.mutable or walk.nested or walk.paced):  # a tuple's items may change
            link = self.nodes.of(value) if shape.weak else self._loose(value)
            if id(value) in self.visited:
                return link
            self.visited[id(value)] = walk.result
            was_alone = name not in place.node.links and name in (place.node.digests or ())
            lent = link.digests is None and was_alone
            own = self._place(link, value, shape, place, name, not lent)
            own.program, link.paced = True, walk.paced
            self.look.snapshot.exposed.append(link)
            self._enter(own, {WHOLE: value})
            whole = walk.result if walk.read else (link.digests or {}).get(WHOLE, digest.UNREAD)
            if link.digests is not None:
                self._compare(own, {WHOLE: value}, {WHOLE: whole}, {}, {WHOLE: walk.age})
            link.digests, link.plain, inner.private, inner.route = {WHOLE: whole}, walk.plain, own.private, own.route
        if walk.nested and depth < MOST_LINKS:
            self._search(value, shape, inner, depth + 1)
        return link

    def _search(self, value: Any, shape: Shape, place: Place, depth: int) -> None:
        """Finds the nodes among the items of a small collection, whose digest already covers their data."""
        most = _MOST_ITEMS_SEARCHED
        if shape.first and shape.size(value) > most and _leads_to_state(value, shape):
            if self.round.tables.unlimited:
                most = shape.size(value)
            elif place.private or shape.form != Form.MAPPING:  # a shared mapping is a store, judged as a whole
                self._unchecked("too-large", place.path)
        items = _named_items(value, shape, most)
        for key in items:
            name, owners, item = key[1], getrefcount(items[key]), items[key]
            if id(type(item)) in ATOM_IDS:
                continue
            shared = owners > _ONE_OWNER or id(item) in self.nodes.loose
            inner = shape_of(type(item))
            if inner.runs_itself:
                continue  # a registry of them is no state of this run's, and each is checked when it runs
            filed = name == code.UNKNOWN_NAME and not place.private  # in a store, which is judged as a whole
            if (inner.form <= Form.EQUIPMENT and not (filed and inner.private)) or (
                inner.form == Form.OBJECT and shared and not filed
            ):
                label = name if name != "*" or inner.form == Form.CODE else code.shown_class(type(item))
                self._follow(item, inner, place, label, shared, depth)
            elif not (filed or inner.library) and (inner.form == Form.OBJECT or inner.form >= Form.SEQUENCE):
                worth_it = shared or (depth < 4 and digest.simple(item) is None)
                if worth_it and not self._is_full and (walk := self._walk(place, name, item, inner)).read:
                    self._inside(item, inner, place, name, shared, depth, walk)


def _with_rest_as_one(fields: dict[Hashable, Any], node: Node) -> dict[Hashable, Any]:
    """Of very many fields, those that the code names stay apart. Once they have been told apart, that stands."""
    known = node.digests if node.digests and _THE_REST in node.digests else code.vocabulary
    named = {name: fields.pop(name) for name in list(fields) if name in known}
    return {**named, _THE_REST: fields} if fields else named


def _leads_to_state(value: object, shape: Shape) -> bool:
    """Whether a large collection's items have state that its digest leaves out, to judge by one of them."""
    assert shape.chunks
    item = next(shape.chunks(value, 0, _MOST_ITEMS_SEARCHED))[-1]
    if type(item) is FunctionType:
        return reach.of_function(item).program and not reach.is_inert(item)
    its = shape_of(type(item))
    return type(item) is MethodType or (its.form == Form.EQUIPMENT and its.program and not its.runs_itself)


def _named_items(value: Any, shape: Shape, most: int) -> dict[tuple[int, str], Any]:
    if shape.form == Form.OBJECT:
        return {(at, code.shown(name)): item for at, (name, item) in enumerate(shape.read(value).items())}
    if not shape.first or shape.size(value) > most:
        return {}
    items = shape.read(value)
    if shape.form != Form.MAPPING:
        return {(at, "*"): item for at, item in enumerate(items)}
    half = len(items) // 2
    return {(at, code.shown(items[at])): items[half + at] for at in range(half)}

"""Reads objects into holders and cells, and notes what changed since the last look.

This runs around every handler, so its records are msgspec structs, which are built in C.
"""

from itertools import count
from sys import getrefcount
from types import CodeType
from typing import Any, Literal

from msgspec import Struct, field

from holdover.state import code, digest, holders, reach
from holdover.state.holders import Holder, Site, holder_of, loose_holder_of
from holdover.state.parts import COSTLY, Part, Parts
from holdover.state.shapes import ATOM_IDS, WHOLE, Form, Shape, known_shape, shape_of

Route = Literal["own", "shared", "class", "global", "closure", "default", "cached"]

MOST_LINKS = 12
_MOST_HOLDERS = 400
_MOST_FIELDS = 200
_MOST_ITEMS_SEARCHED = 64
_LOOKS_SKIPPED = 2_000
_WORK_OF_A_HOLDER = 50

_Reading = tuple[Holder | None, int, bool]  # the value's own holder, its digest, and whether it is plain data


def _count_with_one_owner() -> int:
    """The reference count of a value with one owner, in a loop over a copy such as those below."""
    owner: dict[int, list[None]] = {0: []}
    for _, value in owner.copy().items():
        owners = getrefcount(value)
    return owners


_ONE_OWNER = _count_with_one_owner()


class Place(Struct, gc=False):
    """A holder, and the way it was reached."""

    holder: Holder
    path: str
    route: Route
    program: bool  # the program's code, and not only a library's, can write to it
    trusted_names: bool = False
    site: Site | None = None
    plain_object: bool = False  # one that only the program's code has any use for

    def path_to(self, name: object) -> str:
        if type(name) is not str or not (self.trusted_names or name in code.vocabulary or not name):
            return f"{self.path}.{code.UNKNOWN_NAME}"
        return f"{self.path}.{name}" if name else self.path


class Change(Struct, gc=False):
    place: Place
    name: Any
    before: int
    after: int
    value: object
    late: bool  # found in rotation, so it may be older than the last look
    within: bool  # the same object is still there, and its own holder tells what changed
    setting_up: bool  # it belongs to setting up on first use, as a flag that is set beside a new resource does
    unwatched: bool = False  # handlers have run since the last look at it


class CellReader(Struct, eq=False):
    """Only `changes` and `marked` refer to users' objects, and `forget_values` empties them."""

    places: list[Place] = []
    changes: list[Change] = []
    marked: list[tuple[Place, dict[Any, Any]]] = []  # the fields of holders that have, or may get, marks
    loose: list[Holder] = []
    functions: list[CodeType] = []
    classes: list[reach.ClassReach] = []
    sessions: list[str] = []
    unchecked: list[str] = []
    messages: int = 0
    exposed: bool = False  # code other than the root's own could change what was found
    parts: Parts | None = None
    _work: int = 0
    _digests: dict[object, int] = {}
    _look: int = field(default_factory=count().__next__)

    def forget_values(self) -> None:
        self.changes.clear()
        self.marked.clear()

    def _code(self, value: Any, path: str, depth: int) -> None:
        raise NotImplementedError

    def _class(self, found: reach.ClassReach, path: str, depth: int) -> None:
        raise NotImplementedError

    def _object(self, obj: object, shape: Shape, holder: Holder, path: str, route: Route, depth: int) -> int:
        address = id(obj)
        if address in self._digests:
            return self._digests[address]
        self._digests[address] = digest.RESOURCE
        if shape.session_id:
            self.sessions.append(shape.session_id(obj))
        found = (shape.reach or reach.of_class(type(obj), shape)) if shape.program else None
        try:
            fields = shape.read(obj)
        except RuntimeError:
            self.unchecked.append("changing")
            return digest.RESOURCE
        place = Place(holder, path, route, shape.program, shape.trusted_names, None, shape.plain_object)
        cells = self._cells(place, fields, depth)
        if found:
            self.classes.append(found)
            if found.classes or found.methods:
                self._class(found, path, depth)
        if shape.form == Form.OBJECT:
            self._digests[address] = digest.of_fields(cells)
        return self._digests[address]

    def _loose(self, obj: object) -> Holder:
        holder = loose_holder_of(obj)
        self.loose.append(holder)
        return holder

    def _cells(self, place: Place, fields: dict[Any, Any], depth: int) -> dict[Any, int]:
        self.places.append(place)
        self._work += _WORK_OF_A_HOLDER
        if place.program and place.route != "own":
            self.exposed = True
        if len(fields) > _MOST_FIELDS and not place.trusted_names:
            fields = {code.UNKNOWN_NAME: fields}
        cells: dict[Any, int] = {}
        links: dict[Any, Holder] = {}
        late: list[Any] = []
        plain = True
        for name, value in fields.items():
            simple = digest.simple(value)
            if simple is not None and id(type(value)) in ATOM_IDS:
                cells[name] = simple
                continue
            shared = getrefcount(value) > _ONE_OWNER or id(value) in holders.loose
            if simple is not None and not (shared and place.program):
                cells[name] = simple
                continue
            read = self._shared if self.parts and (shared or place.route != "own") else self._value
            link, cells[name], is_plain = read(value, place, name, shared, depth, late)
            plain = plain and is_plain
            if link is not None:
                links[name] = link
        self._update(place, fields, cells, links, late, plain)
        return cells

    def _value(self, value: object, place: Place, name: Any, shared: bool, depth: int, late: list[Any]) -> _Reading:
        shape = known_shape(id(type(value))) or shape_of(type(value))
        if shape.form <= Form.CODE or (shape.form <= Form.OBJECT and (shape.weak or shared)):
            return *self._follow(value, shape, place, name, shared, depth), False
        walk = self._walk(place.holder, name, value, shape, whole_histories=place.program)
        self.messages += walk.messages
        self._work += walk.work
        if walk.unchecked:
            self.unchecked.append(walk.unchecked)
        if walk.late:
            late.append(name)
        tracked = walk.nested or (shared and place.program)
        return (
            self._inside(value, shape, place, name, shared, depth, walk) if tracked else None,
            walk.result,
            walk.plain,
        )

    def _shared(self, value: object, place: Place, name: Any, shared: bool, depth: int, late: list[Any]) -> _Reading:
        """As `_value`, unless this run has a reading of it that will do."""
        assert self.parts
        lists: tuple[list[Any], ...] = (self.places, self.loose, self.functions, self.classes, self.sessions)
        if part := self.parts.known and self.parts.reusable(value, place.route):
            for mine, its in zip(lists, part.at(place.path_to(name)), strict=True):
                mine += its
            self.messages += part.messages
            self.exposed = True
            return part.holder, part.digest, part.plain
        starts, changes, messages, work = list(map(len, lists)), len(self.changes), self.messages, self._work
        troubles = len(self.marked) + len(self.unchecked)
        link, result, plain = self._value(value, place, name, shared, depth, late)
        if link is None:
            return link, result, plain
        if link.rested:
            link.rested = False
            for change in self.changes[changes:]:
                change.unwatched = True
        if len(self.marked) + len(self.unchecked) > troubles:
            link.quiet = 0
        elif self._work - work >= COSTLY and len(self.places) > starts[0]:
            self.exposed = True  # so that it is read as the run ends, which is what lets it rest
            added = tuple(each[start:] for each, start in zip(lists, starts, strict=True))
            path, moment = place.path_to(name), self.parts.moment
            self.parts.keep(
                value, place.route, Part(link, result, plain, moment, path, added, self.messages - messages)
            )
        return link, result, plain

    def _walk(
        self, holder: Holder, name: Any, value: object, shape: Shape, whole_histories: bool = True
    ) -> digest.Walk:
        """Reads one cell. What cannot be read keeps its last digest, and so never looks changed."""
        walk = digest.Walk(self._look, whole_histories)
        try:
            if not (holder.skips and holder.skips.get(name, 0) > 0):
                walk.result, walk.seen = walk.digest(value, shape), None
                return walk
            holder.skips[name] -= 1
            reason = "too-large"
        except digest.TooLarge:
            holder.skips = (holder.skips or {}) | {name: _LOOKS_SKIPPED}
            reason = "too-large"
        except RecursionError:
            reason = "too-deep"
        except (RuntimeError, ValueError, IndexError):
            reason = "changing"  # another thread is writing to it
        result = (holder.cells or {}).get(name, digest.UNREAD)
        return digest.Walk(self._look, result=result, plain=False, unchecked=reason, read=False)

    def _update(
        self,
        place: Place,
        fields: dict[Any, Any],
        cells: dict[Any, int],
        links: dict[Any, Holder],
        late: list[Any],
        plain: bool,
    ) -> None:
        holder = place.holder
        before, old_links = holder.cells, holder.links
        holder.cells, holder.links, holder.plain = cells, links, plain
        if before is None or before == cells:
            if holder.marks:
                self.marked.append((place, fields))
            return
        self.marked.append((place, fields))
        for name in cells | before:
            old, new = before.get(name, digest.NOTHING), cells.get(name, digest.NOTHING)
            if old != new and old != digest.UNREAD:
                value = fields.get(name)
                within = name in links and links[name] is old_links.get(name)
                setting_up = type(value) is bool and _resource_appeared(before, cells)
                self.changes.append(Change(place, name, old, new, value, name in late, within, setting_up))

    def _follow(
        self, value: Any, shape: Shape, place: Place, name: Any, shared: bool, depth: int
    ) -> tuple[Holder | None, int]:
        """Goes into a value that is a holder in its own right, or code that leads to some."""
        if shape.form == Form.RESOURCE:
            return None, digest.RESOURCE
        if depth >= MOST_LINKS or len(self.places) >= _MOST_HOLDERS:
            if shape.form == Form.OBJECT:
                walk = self._walk(place.holder, name, value, shape)
                self.unchecked += filter(None, [walk.unchecked])
                return holders.tracked.get(id(value)), walk.result
            self.unchecked.append("too-deep" if depth >= MOST_LINKS else "too-large")
            return None, digest.RESOURCE
        if shape.form == Form.CODE:
            self._code(value, place.path_to(name), depth + 1)
            return None, digest.RESOURCE
        holder = holder_of(value) if shape.weak else self._loose(value)
        route = "shared" if shared and place.route == "own" else place.route
        return holder, self._object(value, shape, holder, place.path_to(name), route, depth + 1)

    def _inside(
        self, value: Any, shape: Shape, place: Place, name: Any, shared: bool, depth: int, walk: digest.Walk
    ) -> Holder | None:
        """Tracks a collection that has a second owner, and looks in a small one for more holders."""
        link, path, route = None, place.path_to(name), place.route
        if shared and shape.mutable and shape.form != Form.VALUE and place.program:
            link, route = self._loose(value), "shared" if route == "own" else route
            self.exposed = True
            if id(value) in self._digests:
                return link
            self._digests[id(value)] = walk.result
            own = Place(link, path, route, True, site=place.site)
            self.places.append(own)
            whole = walk.result if walk.read else (link.cells or {}).get(WHOLE, digest.UNREAD)
            self._update(own, {WHOLE: value}, {WHOLE: whole}, {}, [WHOLE] if walk.late else [], walk.plain)
        if walk.nested and depth < MOST_LINKS and len(self.places) < _MOST_HOLDERS:
            self._search(value, shape, Place(place.holder, path, route, place.program, True, place.site), depth + 1)
        return link

    def _search(self, value: Any, shape: Shape, place: Place, depth: int) -> None:
        """Finds the holders among the items of a small collection, whose digest already covers their data."""
        for (_, name), item in _named_items(value, shape).items():
            if id(type(item)) in ATOM_IDS or len(self.places) >= _MOST_HOLDERS:
                continue
            shared = getrefcount(item) > _ONE_OWNER or id(item) in holders.loose
            inner = shape_of(type(item))
            if inner.runs_itself:
                continue  # a registry of them is no state of this run's, and each is checked when it runs
            if inner.form <= Form.EQUIPMENT or (inner.form == Form.OBJECT and shared):
                label = name if name != "*" or inner.form == Form.CODE else code.class_name(type(item))
                self._follow(item, inner, place, label, shared, depth)
            elif inner.form != Form.VALUE and (shared or (depth < 4 and digest.simple(item) is None)):
                walk = self._walk(Holder(0), name, item, inner)
                if walk.read:
                    self._inside(item, inner, place, name, shared, depth, walk)


def _named_items(value: Any, shape: Shape) -> dict[tuple[int, str], Any]:
    if shape.form == Form.OBJECT:
        return {(at, code.shown(name)): item for at, (name, item) in enumerate(shape.read(value).items())}
    if shape.form not in (Form.SEQUENCE, Form.MAPPING) or shape.size(value) > _MOST_ITEMS_SEARCHED:
        return {}
    items = shape.read(value)
    if shape.form == Form.SEQUENCE:
        return {(at, "*"): item for at, item in enumerate(items)}
    half = len(items) // 2
    return {(at, code.shown(items[at])): items[half + at] for at in range(half)}


def _resource_appeared(before: dict[Any, int], cells: dict[Any, int]) -> bool:
    return any(new == digest.RESOURCE != before.get(name) for name, new in cells.items())

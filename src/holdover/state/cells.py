"""Reads objects into holders and cells, and notes what changed since the last look."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from sys import getrefcount
from types import CodeType
from typing import Any, Literal, NamedTuple

from holdover.state import code, digest, holders, reach
from holdover.state.holders import Holder, Site, holder_of, loose_holder_of
from holdover.state.shapes import ATOM_IDS, Form, Shape, known_shape, shape_of

Route = Literal["own", "shared", "class", "global", "closure", "default"]

WHOLE = ""  # the name of the one cell of a holder that has no fields
_MOST_HOLDERS = 400
_MOST_FIELDS = 200
MOST_LINKS = 12
_MOST_ITEMS_SEARCHED = 64
_LOOKS_SKIPPED = 2_000
_looks = count()


def _owner_counts(values: Iterable[object]) -> list[int]:
    return list(map(getrefcount, values))


def _count_with_one_owner() -> int:
    owner: list[list[None]] = [[]]
    return _owner_counts(owner.copy())[0]


_ONE_OWNER = _count_with_one_owner()


class Place(NamedTuple):
    """A holder, and the way it was reached."""

    holder: Holder
    path: str
    route: Route
    program: bool
    trusted_names: bool = False
    site: Site | None = None

    def path_to(self, name: object) -> str:
        if type(name) is str and name == WHOLE:
            return self.path
        return f"{self.path}.{name if self.trusted_names else code.shown(name)}"


@dataclass(slots=True)
class Change:
    place: Place
    name: Any
    before: int
    after: int
    value: object
    late: bool  # found in rotation, so it may be older than the last look
    within: bool  # the same object is still there, and its own holder tells what changed
    setting_up: bool  # a resource appeared on the holder at the same time


class CellReader:
    """Only `changes` and `marked` refer to users' objects, and `forget_values` empties them."""

    __slots__ = (
        *("_digests", "_look", "changes", "code", "exposed", "loose"),
        *("marked", "messages", "places", "sessions", "unchecked"),
    )

    def __init__(self) -> None:
        self.places: list[Place] = []
        self.changes: list[Change] = []
        self.loose: list[Holder] = []
        self.code: list[CodeType] = []
        self.sessions: list[str] = []
        self.unchecked: list[str] = []
        self.messages = 0
        self.exposed = False  # code other than the root's own could change what was found
        self.marked: list[tuple[Place, dict[Any, Any]]] = []  # the fields of holders that have, or may get, marks
        self._digests: dict[object, int] = {}
        self._look = next(_looks)

    def forget_values(self) -> None:
        self.changes.clear()
        self.marked.clear()

    def _code(self, value: Any, path: str, depth: int) -> None:
        raise NotImplementedError

    def _class(self, found: reach.ClassReach, path: str, depth: int) -> None:
        raise NotImplementedError

    def _object(self, obj: object, shape: Shape, path: str, route: Route, depth: int) -> tuple[Holder, int]:
        holder = holder_of(obj) if shape.weak else self._loose(obj)
        if (known := self._digests.get(id(obj))) is not None:
            return holder, known
        self._digests[id(obj)] = digest.RESOURCE
        if shape.session_id:
            self.sessions.append(shape.session_id(obj))
        found = (shape.reach or reach.of_class(type(obj), shape)) if shape.program else None
        try:
            fields = shape.read(obj)
        except RuntimeError:
            self.unchecked.append("changing")
            return holder, digest.RESOURCE
        cells = self._cells(Place(holder, path, route, shape.program, shape.trusted_names), fields, depth)
        if found:
            self.code += found.entry_code
            if found.classes or found.methods:
                self._class(found, path, depth)
        if shape.form is not Form.OBJECT:
            return holder, digest.RESOURCE
        whole = self._digests[id(obj)] = digest.of_fields(cells)
        return holder, whole

    def _loose(self, obj: object) -> Holder:
        holder = loose_holder_of(obj)
        self.loose.append(holder)
        return holder

    def _cells(self, place: Place, fields: dict[Any, Any], depth: int) -> dict[Any, int]:
        holder = place.holder
        self.places.append(place)
        self.exposed |= place.program and place.route != "own"
        if len(fields) > _MOST_FIELDS and not place.trusted_names:
            fields = {code.UNKNOWN_NAME: fields}
        cells: dict[Any, int] = {}
        links: dict[Any, Holder] = {}
        late: list[Any] = []
        plain = True
        for owners, name in zip(_owner_counts(fields.values()), fields, strict=True):
            value = fields[name]
            kind = id(type(value))
            if kind in ATOM_IDS:
                cells[name] = digest.atom(value)
                continue
            shape = known_shape(kind) or shape_of(type(value))
            shared = owners > _ONE_OWNER or id(value) in holders.loose
            if shape.form <= Form.CODE or (shape.form <= Form.OBJECT and (shape.weak or shared)):
                plain = False
                link, cells[name] = self._follow(value, shape, place, name, shared, depth)
            else:
                walk = self._walk(holder, name, value, shape, cells)
                plain &= walk.plain
                if walk.late:
                    late.append(name)
                link = self._inside(value, shape, place, name, shared, depth, walk, cells[name])
            if link is not None:
                links[name] = link
        self._update(place, fields, cells, links, late, plain)
        return cells

    def _walk(self, holder: Holder, name: Any, value: object, shape: Shape, cells: dict[Any, int]) -> digest.Walk:
        walk = digest.Walk(self._look)
        try:
            if holder.skips and holder.skips.get(name, 0) > 0:
                holder.skips[name] -= 1
                walk.unchecked = "too-large"
            else:
                cells[name] = walk.digest(value, shape)
        except digest.TooLarge:
            holder.skips = (holder.skips or {}) | {name: _LOOKS_SKIPPED}
            walk.unchecked = "too-large"
        except RecursionError:
            walk.unchecked = "too-deep"
        except (RuntimeError, ValueError, IndexError):
            walk.unchecked = "changing"  # another thread is writing to it
        walk.finish()
        if name not in cells:
            cells[name] = (holder.cells or {}).get(name, digest.RESOURCE)
            walk.plain = walk.nested = False
        if walk.unchecked:
            self.unchecked.append(walk.unchecked)
        self.messages += walk.messages
        return walk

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
        setting_up = digest.RESOURCE in cells.values() and any(
            new == digest.RESOURCE != before.get(name) for name, new in cells.items()
        )
        for name in cells if len(cells) == len(before) and cells.keys() == before.keys() else cells | before:
            old, new = before.get(name, digest.NOTHING), cells.get(name, digest.NOTHING)
            if old != new:
                within = name in links and links[name] is old_links.get(name)
                self.changes.append(Change(place, name, old, new, fields.get(name), name in late, within, setting_up))

    def _follow(
        self, value: Any, shape: Shape, place: Place, name: Any, shared: bool, depth: int
    ) -> tuple[Holder | None, int]:
        """Goes into a value that is a holder in its own right, or code that leads to some."""
        if shape.form is Form.RESOURCE:
            return None, digest.RESOURCE
        if depth >= MOST_LINKS or len(self.places) >= _MOST_HOLDERS:
            if shape.form is Form.OBJECT:
                cells: dict[Any, int] = {}
                self._walk(place.holder, name, value, shape, cells)
                return holders.tracked.get(id(value)), cells[name]
            self.unchecked.append("too-deep" if depth >= MOST_LINKS else "too-large")
            return None, digest.RESOURCE
        route = "shared" if shared and place.route == "own" else place.route
        if shape.form is Form.CODE:
            self._code(value, place.path_to(name), depth + 1)
            return None, digest.RESOURCE
        return self._object(value, shape, place.path_to(name), route, depth + 1)

    def _inside(
        self, value: Any, shape: Shape, place: Place, name: Any, shared: bool, depth: int, walk: digest.Walk, whole: int
    ) -> Holder | None:
        """Tracks a collection that has a second owner, and looks in a small one for more holders."""
        link = None
        if shared and shape.mutable and shape.form is not Form.VALUE and place.program:
            link = self._loose(value)
            self.exposed = True
            if id(value) in self._digests:
                return link
            self._digests[id(value)] = whole
            route = "shared" if place.route == "own" else place.route
            place, name = Place(link, place.path_to(name), route, True, site=place.site), WHOLE
            self.places.append(place)
            self._update(place, {WHOLE: value}, {WHOLE: whole}, {}, [WHOLE] if walk.late else [], walk.plain)
        if walk.nested and depth < MOST_LINKS and len(self.places) < _MOST_HOLDERS:
            self._search(value, shape, place._replace(path=place.path_to(name), trusted_names=True), depth + 1)
        return link

    def _search(self, value: Any, shape: Shape, place: Place, depth: int) -> None:
        """Finds the holders among the items of a small collection, whose digest already covers their data."""
        if shape.form is Form.OBJECT:
            fields = shape.read(value)
            names, items = [code.shown(name) for name in fields], list(fields.values())
            del fields
        elif shape.form in (Form.SEQUENCE, Form.MAPPING) and shape.size(value) <= _MOST_ITEMS_SEARCHED:
            items = shape.read(value)
            keys = len(items) // 2 if shape.form is Form.MAPPING else 0
            names = [code.shown(key) for key in items[:keys]] or ["*"] * len(items)
            del items[:keys]
        else:
            return
        for owners, name, item in zip(_owner_counts(items), names, items, strict=False):
            if id(type(item)) in ATOM_IDS or len(self.places) >= _MOST_HOLDERS:
                continue
            inner = shape_of(type(item))
            shared = owners > _ONE_OWNER or id(item) in holders.loose
            if inner.form <= Form.EQUIPMENT or (inner.form is Form.OBJECT and shared):
                label = name if name != "*" or inner.form is Form.CODE else code.class_name(type(item))
                self._follow(item, inner, place, label, shared, depth)
            elif inner.form is not Form.VALUE and (shared or depth < 4):
                cells: dict[Any, int] = {}
                counted, unchecked = self.messages, len(self.unchecked)
                walk = self._walk(Holder(0), name, item, inner, cells)
                self.messages = counted
                del self.unchecked[unchecked:]
                if walk.unchecked in (None, "deferred"):
                    self._inside(item, inner, place, name, shared, depth, walk, cells[name])

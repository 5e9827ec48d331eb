"""One number for a value: equal state gives an equal number, and a change gives another."""

from collections.abc import Hashable, Iterator
from functools import partial
from gc import get_referents
from itertools import islice, repeat
from marshal import dumps
from operator import is_, length_hint
from typing import Any

from msgspec import Struct
from xxhash import xxh3_64_intdigest as xxh

from holdover.records import Reason
from holdover.state import pacing
from holdover.state.pacing import Probe, Round, Table
from holdover.state.shapes import ATOM_IDS, BUFFER_CHUNK, CHUNK, WHOLE, Form, Shape, known_shape, shape_of

MOST_DEPTH = 60
MOST_WORK = 1_280_000
SMALL = 16
_NEWEST_MESSAGES = 64
_LONG_TEXT = 64 * 1024
_PYTHON_STEP = 16  # the work of handling one item in Python
_CHUNK_WORK, _SAMPLE, _WEIGHED_DEPTH = 2_000, 3, 2
_PLAIN_IDS = ATOM_IDS | {id(list), id(tuple), id(dict)}
_MASK = 2**64 - 1
_FORMAT = 2  # the last marshal format whose output does not depend on reference counts

NOTHING = xxh(dumps(None, _FORMAT))
RESOURCE, EMPTY, UNREAD, _TOO_DEEP, _CYCLE = 1, 2, 3, 4, 5
ABSENT = (NOTHING, RESOURCE)
BLANKS = frozenset([RESOURCE, EMPTY, *(xxh(dumps(value, _FORMAT)) for value in (None, False, 0, 0.0, "", b""))])


class TooLarge(Exception):
    """The value takes more work than one look may spend."""


def simple(value: Any) -> int | None:
    """The digest of an atom, or of a few in a list or a dict. Most state is no more than that."""
    kind = type(value)
    if kind is str or kind is bytes:
        if len(value) > _LONG_TEXT:
            value = (len(value), hash(value))  # cached in the object, so a long text is read once
    elif kind is list or kind is dict:
        if not value:
            return EMPTY
        if len(value) > SMALL:
            return None
        items = value[:SMALL] if kind is list else [*value, *value.values()]
        for item in items:
            if id(type(item)) not in ATOM_IDS or length_hint(item) > _LONG_TEXT:
                return None
        if kind is dict:
            return _of_entries(list(map(xxh, map(dumps, items, repeat(_FORMAT)))), 0)
        value = items
    elif id(kind) not in ATOM_IDS:
        return None
    return xxh(dumps(value, _FORMAT))


def _of_entries(digests: list[int], index: int) -> int:
    """From the digests of a mapping's keys and then of its values. Their order does not count."""
    entries = sorted(zip(digests, digests[len(digests) // 2 :], strict=False))
    if RESOURCE in digests:
        entries = [entry for entry in entries if entry[1] != RESOURCE]
    return xxh(dumps(entries, _FORMAT), index * 16 + Form.MAPPING) if entries else EMPTY


def of_fields(digests: dict[Hashable, int]) -> int:
    """An object's digest, from its fields' digests. A field that is None or a resource is as good as absent."""
    if BLANKS.issuperset(digests.values()):
        return EMPTY
    pairs = [(name if type(name) is str else "", digest) for name, digest in digests.items() if digest not in ABSENT]
    return xxh(dumps(sorted(pairs), _FORMAT))


class Walk(Struct, eq=False):
    """The reading of one value, and what was met on the way."""

    round: Round
    whole_histories: bool = True
    result: int = 0
    read: bool = True
    messages: int = 0
    plain: bool = True  # only built-in data, so that keeping it a little longer cannot be noticed
    nested: bool = False
    paced: bool = False  # part of it is read in turns
    age: int = pacing.Age.FRESH
    stale: bool = False  # part of it was not read this time
    unread: bool = False  # part of it has yet to be read for the first time
    unchecked: Reason | None = None
    seen: dict[int, int] = {}  # the digest of each object, by address
    held: list[object] | None = None  # those objects, so that no temporary takes the address of one
    alias: tuple[int, int] = (0, 0)  # a temporary's address, and a lasting one to know it by
    work: int = 0
    _paced_work: int = 0
    _least_paced: int = pacing.COSTLY  # the items of a large collection are paced with it, unless they are large too

    def digest(self, value: Any, shape: Shape, depth: int = 0) -> int:
        form = shape.form
        if form >= Form.SEQUENCE:
            shape = shape.for_value(value)
            if type(value) is list and value and (known := self._of_list(value, depth)) is not None:
                return known
            if type(value) is dict and (known := simple(value)) is not None:
                self.work += _PYTHON_STEP * (1 + len(value) // 4)
                return known
            size = shape.size(value)
            least = self._least_paced
            digest = self._collection(value, shape, size, depth) if size else EMPTY
            self._least_paced = least
            if shape.attributes is None:
                return digest
            return self._of_object(shape.attributes(value), depth, {WHOLE: digest})
        if form == Form.OBJECT:
            return self._of_object(shape.read(value), depth, {})
        self.plain = False
        if form == Form.VALUE:
            self.messages += shape.read_messages is not None
            return self._any(shape.read(value), depth)
        if form == Form.OPAQUE:
            self.unchecked = "opaque"
            return id(value)  # at least its being replaced shows
        return RESOURCE

    def of_plain(self, values: list[Any]) -> int | None:
        """One digest for many values, if they are built-in data that a run can afford to read."""
        return xxh(dumps(values, _FORMAT)) if self._is_plain(values) and self.work <= pacing.BUDGET else None

    def _of_object(self, fields: dict[Hashable, object], depth: int, digests: dict[Hashable, int]) -> int:
        self.plain = False
        self._spend(_PYTHON_STEP * (len(fields) + 2))
        return of_fields(digests | {name: self._any(field, depth) for name, field in fields.items()})

    def _any(self, value: Any, depth: int) -> int:
        kind = id(type(value))
        if kind in ATOM_IDS:
            return simple(value) or 0
        if depth >= MOST_DEPTH:
            self.unchecked = "too-deep"
            return _TOO_DEEP
        if known := self.seen.get(id(value)):
            return known
        self.held = self.held or []
        self.held.append(value)
        self.nested, self.seen[id(value)] = True, _CYCLE + depth
        digest = self.seen[id(value)] = self.digest(value, known_shape(kind) or shape_of(type(value)), depth + 1)
        return digest

    def _of_list(self, items: list[Any], depth: int) -> int | None:
        """The digest of a list of atoms or of messages. Histories are long and change on every turn."""
        kind = type(items[0])
        if id(kind) in ATOM_IDS:
            self.work += _PYTHON_STEP
            return simple(items)
        read_messages = (known_shape(id(kind)) or shape_of(kind)).read_messages
        # The framework only appends to its histories and replaces messages, so old ones are known by address.
        old = 0 if self.whole_histories else max(len(items) - _NEWEST_MESSAGES, 0)
        found = read_messages and read_messages(items[old:])
        if found is None:
            return None
        parts, annotations = found
        self.plain = False
        self.messages += len(items)
        rest = hash(tuple(map(id, items))) if old else 0, self._any(annotations, depth) if annotations else 0
        return xxh(dumps((parts, rest), _FORMAT))

    def _spend(self, work: int) -> None:
        self.work += work
        if self.work + self._paced_work > MOST_WORK and not self.round.tables.unlimited:
            raise TooLarge

    def _collection(self, value: Any, shape: Shape, size: int, depth: int) -> int:
        now, began, like, least = self.round, self.work, None, self._least_paced
        tables, address = now.tables, self.alias[1] if id(value) == self.alias[0] else id(value)
        if size > CHUNK:
            self._least_paced = pacing.BUDGET
        if address in tables.known and not tables.unlimited:
            if table := tables.find(address, _probe(value, shape, size)):
                if table.round is not now:
                    table.revisit(now, partial(self._read_from, value, shape, table.width, depth))
                return self._from_table(table, began)
            like = tables.restless(address)
        chunks: list[int] = []
        width = like.width if like else _width(value, shape, size)
        count = -(-size // width)
        if size <= SMALL and shape.form != Form.BUFFER:
            chunks.append(self._chunk(shape.read(value), shape.form, 0, depth))
        elif like is None:
            read = self._read_from(value, shape, width, depth, 0)
            while len(chunks) < count and (
                tables.unlimited or size <= least or now.spent + self.work - began < pacing.PAUSE
            ):
                chunks.append(next(read)[0])
        work, unread = self.work - began, count - len(chunks)
        if tables.unlimited or (work <= least and not unread):
            return sum(chunks) & _MASK
        now.spent += work
        work = work * count // len(chunks) if chunks else like.work if like else count * 2 * CHUNK
        probe = _probe(value, shape, size)
        whole, plain = sum(chunks) or hash(probe), self.plain and not unread
        table = Table(chunks + [0] * unread, whole, work, plain, now, unread, width)
        tables.remember(address, probe, table, eager=like is None)
        return self._from_table(table, began)

    def _from_table(self, table: Table, began: int) -> int:
        # A paced collection's work is not its parent's, which would then be paced for it as well.
        self._paced_work += self.work - began
        self.work, self.paced = began, True
        self.plain = table.plain = self.plain and table.plain
        self.age = max(self.age, table.found)
        self.stale |= table.age != pacing.Age.FRESH or not table.complete
        self.unread |= table.unread > 0 and table.eager > 0
        if not table.complete:
            self.unchecked = self.unchecked or "deferred"
        return table.digest & _MASK

    def _read_from(self, value: Any, shape: Shape, width: int, depth: int, first: int) -> Iterator[tuple[int, int]]:
        assert shape.chunks
        for index, items in enumerate(shape.chunks(value, first * width, width), first):
            began = self.work
            yield self._chunk(items, shape.form, index, depth), self.work - began
        raise RuntimeError("the collection shrank while it was read")

    def _chunk(self, items: list[Any], form: int, index: int, depth: int) -> int:
        if form == Form.BUFFER:
            self._spend(len(items[0]) // 64)
            return xxh(items[0], index)
        large = len(items) > (2 * SMALL if form == Form.MAPPING else SMALL) or index > 0
        if large and form != Form.SET and (plain := self._as_plain(items, form)) is not None:
            return xxh(dumps(plain, _FORMAT), index * 16 + form)
        self._spend(_PYTHON_STEP * (len(items) + 1))
        digests = [self._any(item, depth) for item in items]
        if form == Form.MAPPING:
            return _of_entries(digests, index)
        kept = [digest for digest in digests if digest != RESOURCE] if RESOURCE in digests else digests
        if not kept:
            return EMPTY
        if form == Form.SET:
            return sum(xxh(dumps(digest, _FORMAT)) for digest in kept) & _MASK  # a sum has no order
        return xxh(dumps(kept, _FORMAT), index * 16 + form)

    def _as_plain(self, items: list[Any], form: int) -> list[Any] | None:
        """The chunk as built-in data. Records of one class give their fields."""
        keys = len(items) // 2 if form == Form.MAPPING else 0
        kind = type(items[keys])
        shape = None if id(kind) in _PLAIN_IDS else shape_of(kind)
        if shape and shape.form == Form.OBJECT and all(map(is_, map(type, items[keys:]), repeat(kind))):
            self.plain, self.nested = False, True
            self._spend(2 * _PYTHON_STEP * (len(items) - keys))
            items = [*items[:keys], *map(shape.read, items[keys:])]
        return items if self._is_plain(items) else None

    def _is_plain(self, level: list[Any]) -> bool:
        """Whether marshal can take it: only built-in data, with no cycle or sharing that would blow up."""
        for _ in range(8):
            kinds = set(map(id, map(type, level)))
            if not kinds <= _PLAIN_IDS:
                return False
            extent = sum(map(length_hint, level))
            only_atoms = kinds <= ATOM_IDS
            if extent > (64 * _LONG_TEXT if only_atoms else _LONG_TEXT):
                return False
            self._spend(len(level) + (extent // 128 if only_atoms else len(level) // 2))
            if only_atoms:
                return True
            level = get_referents(*level)
        return False


def _width(value: Any, shape: Shape, size: int) -> int:
    """How many items make a chunk. One is read whole, so there are fewer if each is much work."""
    if shape.form == Form.BUFFER:
        return BUFFER_CHUNK
    if size <= 4 * SMALL or not shape.chunks:
        return CHUNK
    heaviest = max(map(_weight, next(shape.chunks(value, 0, _SAMPLE), [None])))
    return max(min(_CHUNK_WORK // heaviest, CHUNK), 1)


def _weight(value: Any, depth: int = 0) -> int:
    """A guess at the work of reading it. Digests depend on this, so it goes by the data alone."""
    if id(type(value)) in ATOM_IDS or depth > _WEIGHED_DEPTH:
        return 1
    shape = shape_of(type(value))
    if shape.form == Form.OBJECT:
        return 2 * _PYTHON_STEP + sum(_weight(each, depth + 1) for each in islice(shape.read(value).values(), SMALL))
    if shape.form not in (Form.SEQUENCE, Form.MAPPING) or not shape.first or not shape.chunks:
        return _PYTHON_STEP
    size, first = shape.size(value), next(shape.chunks(value, 0, _SAMPLE), [None])
    return 1 + size * max(_weight(each, depth + 1) for each in first)


def _probe(value: Any, shape: Shape, size: int) -> Probe:
    """Tells a paced collection from another at its address, and shows a change of size at once."""
    return id(shape), size, id(shape.first(value)) if shape.first else 0

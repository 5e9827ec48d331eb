"""One number for a value: equal state gives an equal number, and a change gives another."""

from collections.abc import Callable, Hashable
from gc import get_referents
from marshal import dumps
from operator import length_hint
from typing import Any

from msgspec import Struct
from xxhash import xxh3_64_intdigest as xxh

from holdover.records import Reason
from holdover.state import pacing
from holdover.state.pacing import Probe, ReadFrom, Round, Table
from holdover.state.shapes import ATOM_IDS, CHUNK, WHOLE, Form, Shape, chunk_count, known_shape, shape_of

MOST_DEPTH = 60
MOST_WORK = 8 * pacing.PAUSE
SMALL = 16
_NEWEST_MESSAGES = 64
_LONG_TEXT = 64 * 1024
_PYTHON_STEP = 16  # the work of handling one item in Python
_PLAIN_IDS = ATOM_IDS | {id(list), id(tuple), id(dict)}
_MASK = 2**64 - 1
_FORMAT = 2  # the last marshal format whose output does not depend on reference counts

NOTHING = xxh(dumps(None, _FORMAT))
RESOURCE, EMPTY, UNREAD, _TOO_DEEP, _CYCLE = 1, 2, 3, 4, 5
BLANKS = frozenset([RESOURCE, EMPTY, *(xxh(dumps(value, _FORMAT)) for value in (None, False, 0, 0.0, "", b""))])


class TooLarge(Exception):
    """The value takes more work than one look may spend."""


def simple(value: Any) -> int | None:
    """The digest of an atom, or of a short list or an empty dict. Most state is no more than that."""
    kind = type(value)
    if kind is list:
        if not value:
            return EMPTY
        if len(value) > SMALL:
            return None
        items = value[:SMALL]
        for item in items:
            if id(type(item)) not in ATOM_IDS or length_hint(item) > _LONG_TEXT:
                return None
        return xxh(dumps(items, _FORMAT))
    if id(kind) not in ATOM_IDS:
        return EMPTY if kind is dict and not value else None
    if (kind is str or kind is bytes) and len(value) > _LONG_TEXT:
        value = (len(value), hash(value))  # cached in the object, so a long text is read once
    return xxh(dumps(value, _FORMAT))


def of_fields(digests: dict[Hashable, int]) -> int:
    """An object's digest, from its fields' digests. A field that is None or a resource is as good as absent."""
    if BLANKS.issuperset(digests.values()):
        return EMPTY
    pairs = [(name if type(name) is str else "", digest) for name, digest in digests.items()]
    return xxh(dumps(sorted(pair for pair in pairs if pair[1] != NOTHING and pair[1] != RESOURCE), _FORMAT))


class Walk(Struct, eq=False):
    """The reading of one value, and what was met on the way."""

    round: Round
    whole_histories: bool = True
    result: int = 0
    read: bool = True
    messages: int = 0
    plain: bool = True  # only built-in data, so that keeping it a little longer cannot be noticed
    nested: bool = False
    age: int = pacing.Age.FRESH
    unread: bool = False  # part of it has yet to be read for the first time
    unchecked: Reason | None = None
    seen: dict[int, tuple[int, object]] | None = None
    work: int = 0
    _paced: int = 0
    _least_paced: int = pacing.COSTLY  # the items of a large collection are paced with it, unless they are large too

    def digest(self, value: Any, shape: Shape, depth: int = 0) -> int:
        form = shape.form
        if form >= Form.SEQUENCE:
            if shape.instead and shape.instead[0](value):
                shape = shape.instead[1]
            if type(value) is list and value and (known := self._of_list(value, depth)) is not None:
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
        if self.seen is None:
            self.seen = {}
        elif known := self.seen.get(id(value)):
            return known[0]
        self.nested = True
        self.seen[id(value)] = (_CYCLE + depth, value)  # held, so that no temporary takes its address
        digest = self.digest(value, known_shape(kind) or shape_of(type(value)), depth + 1)
        self.seen[id(value)] = (digest, value)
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
        if self.work + self._paced > MOST_WORK and not self.round.tables.unlimited:
            raise TooLarge

    def _collection(self, value: Any, shape: Shape, size: int, depth: int) -> int:
        now, began, like, least = self.round, self.work, None, self._least_paced
        tables, count = now.tables, chunk_count(shape, size)
        if size > CHUNK:
            self._least_paced = pacing.BUDGET
        if id(value) in tables.known and not tables.unlimited:
            if table := tables.find(id(value), _probe(value, shape, size)):
                if table.round is not now:
                    table.revisit(now, self._reader(value, shape, depth))
                return self._from_table(table, began)
            like = tables.restless(id(value))
        chunks: list[int] = []
        if size <= SMALL and shape.form != Form.BUFFER:
            chunks.append(self._chunk(shape.read(value), shape.form, 0, depth))
        elif like is None:
            read = self._reader(value, shape, depth)(0)
            while len(chunks) < count and (
                tables.unlimited or size <= least or now.spent + self.work - began < pacing.PAUSE
            ):
                chunks.append(read()[0])
        work, unread = self.work - began, count - len(chunks)
        if tables.unlimited or (work <= least and not unread):
            return sum(chunks) & _MASK
        now.spent += work
        work = work * count // len(chunks) if chunks else like.work if like else count * 2 * CHUNK
        probe = _probe(value, shape, size)
        table = Table(chunks + [0] * unread, sum(chunks) or hash(probe), work, self.plain and not unread, now, unread)
        tables.remember(id(value), probe, table, eager=like is None)
        return self._from_table(table, began)

    def _from_table(self, table: Table, began: int) -> int:
        # A paced collection's work is not its parent's, which would then be paced for it as well.
        self._paced += self.work - began
        self.work = began
        self.plain = table.plain = self.plain and table.plain
        self.age = max(self.age, table.found)
        self.unread |= table.unread > 0 and table.eager > 0
        if not table.complete:
            self.unchecked = self.unchecked or "deferred"
        return table.digest & _MASK

    def _reader(self, value: Any, shape: Shape, depth: int) -> ReadFrom:
        def read_from(first: int) -> Callable[[], tuple[int, int]]:
            assert shape.chunks
            numbered = enumerate(shape.chunks(value, first), first)

            def read() -> tuple[int, int]:
                began = self.work
                index, items = next(numbered, (0, []))
                if not items:
                    raise RuntimeError("the collection shrank while it was read")
                return self._chunk(items, shape.form, index, depth), self.work - began

            return read

        return read_from

    def _chunk(self, items: list[Any], form: int, index: int, depth: int) -> int:
        if form == Form.BUFFER:
            self._spend(len(items[0]) // 64)
            return xxh(items[0], index)
        large = len(items) > (2 * SMALL if form == Form.MAPPING else SMALL) or index > 0
        if large and form != Form.SET and self._is_plain(items):
            return xxh(dumps(items, _FORMAT), index * 16 + form)
        self._spend(_PYTHON_STEP * (len(items) + 1))
        digests = [self._any(item, depth) for item in items]
        kept: list[Any]
        if form == Form.MAPPING:
            half = len(digests) // 2
            kept = sorted(pair for pair in zip(digests[:half], digests[half:], strict=False) if pair[1] != RESOURCE)
        else:
            kept = [digest for digest in digests if digest != RESOURCE] if RESOURCE in digests else digests
        if not kept:
            return EMPTY
        if form == Form.SET:
            return sum(xxh(dumps(digest, _FORMAT)) for digest in kept) & _MASK  # a sum has no order
        return xxh(dumps(kept, _FORMAT), index * 16 + form)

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


def _probe(value: Any, shape: Shape, size: int) -> Probe:
    """Tells a paced collection from another at its address, and shows a change of size at once."""
    return id(shape), size, id(shape.first(value)) if shape.first else 0

"""One number for a value: equal state gives an equal number, and a change gives another."""

from collections.abc import Callable
from gc import get_referents
from marshal import dumps
from operator import length_hint
from typing import Any

from msgspec import Struct
from xxhash import xxh3_64_intdigest as xxh

from holdover.state import tables
from holdover.state.shapes import ATOM_IDS, CHUNK, Form, Shape, chunk_count, known_shape, shape_of

MOST_DEPTH = 60
MOST_WORK = 3 * tables.PAUSE
SMALL = 16
_NEWEST_MESSAGES = 64
_LONG_TEXT = 64 * 1024
_PYTHON_STEP = 8  # the work of handling one item in Python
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


def of_fields(cells: dict[Any, int]) -> int:
    """An object's digest, from its fields' digests. A field that is None or a resource is as good as absent."""
    if BLANKS.issuperset(cells.values()):
        return EMPTY
    pairs = [(name if type(name) is str else "", digest) for name, digest in cells.items()]
    return xxh(dumps(sorted(pair for pair in pairs if pair[1] != NOTHING and pair[1] != RESOURCE), _FORMAT))


class Walk(Struct, eq=False):
    """The reading of one value, and what was met on the way."""

    look: int
    whole_histories: bool = True
    result: int = 0
    read: bool = True
    messages: int = 0
    plain: bool = True  # only built-in data, so that keeping it a little longer cannot be noticed
    nested: bool = False
    late: bool = False
    unchecked: str | None = None
    seen: dict[int, tuple[int, object]] | None = None
    work: int = 0
    _paced: int = 0

    def digest(self, value: Any, shape: Shape, depth: int = 0) -> int:
        form = shape.form
        if form >= Form.SEQUENCE:
            if type(value) is list and value and (known := self._of_list(value)) is not None:
                return known
            size = shape.size(value)
            return self._collection(value, shape, size, depth) if size else EMPTY
        self.plain = False
        if form == Form.VALUE:
            self.messages += shape.read_messages is not None
            return self._any(shape.read(value), depth)
        if form == Form.OBJECT:
            fields = shape.read(value)
            self._spend(_PYTHON_STEP * (len(fields) + 2))
            return of_fields({name: self._any(field, depth) for name, field in fields.items()})
        return RESOURCE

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

    def _of_list(self, items: list[Any]) -> int | None:
        """The digest of a list of atoms or of messages. Histories are long and change on every turn."""
        kind = type(items[0])
        if id(kind) in ATOM_IDS:
            self.work += _PYTHON_STEP
            return simple(items)
        read_messages = (known_shape(id(kind)) or shape_of(kind)).read_messages
        # The framework only appends to its histories and replaces messages, so old ones are known by address.
        old = 0 if self.whole_histories else max(len(items) - _NEWEST_MESSAGES, 0)
        parts = read_messages and read_messages(items[old:])
        if parts is None:
            return None
        if old:
            parts.append(hash(tuple(map(id, items))))
        self.plain = False
        self.messages += len(items)
        return xxh(dumps(parts, _FORMAT))

    def _spend(self, work: int) -> None:
        self.work += work
        if self.work + self._paced > MOST_WORK:
            raise TooLarge

    def _collection(self, value: Any, shape: Shape, size: int, depth: int) -> int:
        if id(value) in tables.known:
            probe = _probe(value, shape, size)
            table = tables.find(id(value), probe)
            if table is None and size > CHUNK:
                table = tables.stand_in(id(value), probe, chunk_count(shape, size), self.look)
            if table is not None:
                return self._revisit(table, value, shape, depth)
        began = self.work
        if size <= SMALL and shape.form != Form.BUFFER:
            digest = self._chunk(shape.read(value), shape.form, 0, depth)
            if self.work - began <= tables.HEAVY:
                return digest
            chunks = [digest]
        else:
            read, chunks = self._reader(value, shape, depth)(0), []
            for _ in range(chunk_count(shape, size)):
                chunks.append(read()[0])
                if self.work - began >= tables.PAUSE:
                    break
        digest = sum(chunks) & _MASK
        if self.work - began > tables.HEAVY:
            unread = chunk_count(shape, size) - len(chunks)
            work = (self.work - began) * (len(chunks) + unread) // len(chunks)
            table = tables.Table(chunks + [0] * unread, digest, work, self.plain, self.look, not unread, unread=unread)
            tables.remember(id(value), _probe(value, shape, size), table)
            self._paced_since(began, table)
        return digest

    def _revisit(self, table: tables.Table, value: Any, shape: Shape, depth: int) -> int:
        began = self.work
        if table.look != self.look:
            table.revisit(self.look, self._reader(value, shape, depth))
        self._paced_since(began, table)
        return table.digest & _MASK

    def _paced_since(self, began: int, table: tables.Table) -> None:
        # A paced collection's work is not its parent's, which would then be paced for it as well.
        self._paced += self.work - began
        self.work = began
        self.plain = table.plain = self.plain and table.plain
        self.late |= table.late
        if not table.complete:
            self.unchecked = self.unchecked or ("unread" if table.unread and not table.restless else "deferred")

    def _reader(self, value: Any, shape: Shape, depth: int) -> Callable[[int], Callable[[], tuple[int, int]]]:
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


def _probe(value: Any, shape: Shape, size: int) -> tables.Probe:
    """Tells a paced collection from another at its address, and shows a change of size at once."""
    if shape.form == Form.BUFFER:
        return id(shape), size
    return id(shape), size, id(shape.first(value))

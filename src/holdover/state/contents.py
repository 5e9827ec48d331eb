"""The data inside a value, for telling whose it is and for sizing a leak."""

import sys
from collections.abc import Callable
from itertools import chain, islice
from typing import Any

from msgspec import Struct

from holdover import health
from holdover.prompts import CHARACTERS_PER_TOKEN
from holdover.state import code
from holdover.state.pacing import Tables
from holdover.state.shapes import ATOM_IDS, CHUNK, Form, Shape, shape_of

_LONGEST_BYTES = 64 * 1024
_MOST_STRETCHES, _MOST_IN_A_STRETCH = 6, 4_000

_Item = tuple[Any, str, bool]  # with the name that it is kept under, and whether names alone lead to it


class Contents(Struct):
    texts: list[str] = []
    names: list[str] = []  # for each text, the nearest field or constant key above it
    keys: list[str] = []  # the texts that are keys of mappings, and not constants of the code
    numbers: list[float] = []
    figures: set[str] = set()  # the names that numbers, flags and times are kept under
    messages: int = 0
    store: bool = False  # something was filed under a key that is not a constant
    cut: bool = False
    unreadable: bool = False

    @property
    def tokens(self) -> int:
        return sum(map(len, self.texts)) // CHARACTERS_PER_TOKEN


def contents(
    value: object,
    most: int = 20_000,
    name: str = "",
    may_be_store: Callable[[str], bool] | None = None,
    tables: Tables | None = None,
) -> Contents:
    """Reads a value, breadth first, up to `most` objects. Of a longer collection it reads both ends.

    What a store has filed is left out. `may_be_store` says whether the mapping of a name can be one.
    With `tables` it also reads where they have seen a change, or everything if they are unlimited.
    """
    found = Contents()
    most = sys.maxsize if tables and tables.unlimited else most
    stretches = _read((value, name, may_be_store is not None), most, may_be_store, tables, found)
    for stretch in islice(stretches, _MOST_STRETCHES * found.cut):
        stretches += _read(stretch, _MOST_IN_A_STRETCH, None, tables, found)
    return found


def _read(
    top: _Item, most: int, may_be_store: Callable[[str], bool] | None, tables: Tables | None, found: Contents
) -> list[_Item]:
    """Returns the stretches of large collections in which a change has been seen."""
    queue, seen = [top], set()  # the queue keeps each item alive, so no address is reused
    stretches: list[_Item] = []
    for item, under, named in queue:
        kind = type(item)
        if kind is str or kind is bytes:
            found.texts.append(item if kind is str else item[-_LONGEST_BYTES:].decode(errors="ignore"))
            found.names.append(under)
        elif kind is int or kind is float:
            found.numbers.append(item)
            found.figures.add(under)
        elif kind is bool:
            found.figures.add(under)
        elif id(kind) not in ATOM_IDS and id(item) not in seen:
            seen.add(id(item))
            try:
                filing = named and may_be_store is not None and may_be_store(under)
                queue += _parts(item, under, named, filing, max(most - len(queue), 0), found)
                if tables and id(item) in tables.known:
                    stretches += [(each, under, False) for each in _changed(item, tables, filing)]
            except RuntimeError as error:  # another thread is writing to it
                health.raise_if_from_signal(error)
                found.cut = True
    return stretches


def _changed(collection: object, tables: Tables, filing: bool) -> list[list[Any]]:
    shape = shape_of(type(collection)).for_value(collection)
    if not shape.chunks or shape.form == Form.BUFFER or (filing and shape.form == Form.MAPPING):
        return []
    return [next(shape.chunks(collection, first, width), []) for first, width in tables.changes(id(collection))]


def _parts(item: Any, under: str, named: bool, filing: bool, room: int, found: Contents) -> list[_Item]:
    shape = shape_of(type(item)).for_value(item)
    found.unreadable |= shape.form == Form.OPAQUE
    found.messages += shape.read_messages is not None
    if shape.read_data or shape.form == Form.VALUE:
        data = shape.read_data(item) if shape.read_data else [shape.read(item)]
        found.figures.update(() if data else [under])
        return [(part, under, False) for part in data]
    if shape.form < Form.OBJECT or shape.form == Form.OPAQUE:
        return []
    read_fields = shape.read if shape.form == Form.OBJECT else shape.attributes
    fields = read_fields(item) if read_fields else {}
    found.cut |= len(fields) > room
    parts = [(part, code.shown(name) if name else under, named) for name, part in islice(fields.items(), room)]
    if shape.session_id:
        parts.append((shape.session_id(item), under, False))
    if shape.form == Form.BUFFER:
        if issubclass(type(item), bytearray):
            parts.append((bytes(bytearray.__getitem__(item, slice(-_LONGEST_BYTES, None))), under, False))
    elif shape.form == Form.MAPPING:
        for chunk in _ends(item, shape, min(room, CHUNK) if filing else room, found):
            keys, values = chunk[: len(chunk) // 2], chunk[len(chunk) // 2 :]
            if filing and keys and code.are_all_made_up(keys):
                found.store = True
                continue
            for key, part in zip(keys, values, strict=False):  # another thread may have resized it
                if code.is_constant(key):
                    parts.append((part, key, named))
                elif filing and key is not None:
                    found.store = True
                else:
                    found.keys += [key] if type(key) is str else contents(key, 16).texts
                    parts.append((part, under, False))
    elif shape.form != Form.OBJECT:
        parts += [(part, under, False) for part in chain.from_iterable(_ends(item, shape, room, found))]
    return parts


def _ends(collection: object, shape: Shape, room: int, found: Contents) -> list[list[Any]]:
    """All its chunks if there is room; else the first and the last, where what was written last is likely to be."""
    assert shape.chunks
    size = shape.size(collection)
    if size <= min(room, CHUNK):
        return [shape.read(collection)]
    if size <= room:
        return list(shape.chunks(collection, 0, CHUNK))
    found.cut = True
    if not room:
        return []
    width = min(room, CHUNK)
    last = max(size - max(room // 2, width), width)
    return [*islice(shape.chunks(collection, 0, width), 1), *shape.chunks(collection, last, width)]


def describe(value: object, found: Contents) -> str:
    """Its type and size, never its content."""
    kind = code.shown_class(type(value))
    shape = None if id(type(value)) in ATOM_IDS else shape_of(type(value))
    if found.messages:
        kind = f"{found.messages:,} message{'s' * (found.messages != 1)}"
    elif shape and shape.form >= Form.SEQUENCE:
        size = shape.size(value)
        kind = f"{kind} of {size:,} item{'s' * (size != 1)}"
    return f"{kind}, {'over' if found.cut else 'about'} {found.tokens:,} tokens" if found.tokens > 1 else kind

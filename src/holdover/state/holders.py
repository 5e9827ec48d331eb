"""The identity of the objects that hold state, kept without keeping them alive.

An object that can be weakly referenced is known for exactly as long as it lives. A list, a dict or a
closure cell cannot be, and addresses are reused. So one with a second owner is pinned while a run
uses it. Afterwards it is forgotten if no run wrote to it; it stays pinned if it is plain data, until
its reference count shows no other owner; and otherwise it is known by its address, its digest and
one of its items.
"""

import gc
import sys
import weakref
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import Struct

Site = tuple[str, int]

_MOST_LOOSE = 4096


class Holder(Struct, eq=False):
    """What is known of one object that holds state: a digest for each of its cells, and who wrote them."""

    address: int
    ref: weakref.ref[Any] | None = None
    cells: dict[Any, int] | None = None
    links: "dict[Any, Holder]" = {}  # the cells whose values are holders themselves
    skips: dict[Any, int] | None = None  # cells that are too large, and when to try them again
    pin: object = None
    witness: weakref.ref[Any] | None = None  # something that it held, when it is known by address only
    plain: bool = False
    users: int = 0
    quiet: int = 0  # how many runs in a row have ended with no change in it; see parts.py
    rested: bool = False  # a look has passed it over since it was last read
    site: Site | None = None
    # These belong to the layers above.
    marks: dict[Any, Any] | None = None
    last: Any = None
    mixed: bool = False
    facts: Any = None
    cause: Any = None

    @property
    def certain(self) -> bool:
        """Whether the object at this address is sure to be the one that was there at the last look."""
        return self.plain or loose.get(self.address) is not self


tracked: dict[int, Holder] = {}
loose: dict[int, Holder] = {}
_globals: dict[tuple[int, str], Holder] = {}


def holder_of(obj: object) -> Holder:
    """The holder of an object that can be weakly referenced."""
    address = id(obj)
    holder = tracked.get(address)
    if holder is None:
        holder = tracked[address] = Holder(address, weakref.ref(obj, partial(tracked.pop, address)))
    return holder


def known(obj: object) -> Holder | None:
    return tracked.get(id(obj)) or loose.get(id(obj))


def global_holder_of(namespace: dict[str, Any], name: str) -> Holder:
    key = (id(namespace), name)
    if key not in _globals:
        _globals[key] = Holder(0)
    return _globals[key]


def loose_holder_of(obj: object) -> Holder:
    """The holder of any other object. It is pinned until a `Lease` takes it."""
    holder = loose.get(id(obj))
    if holder is None or (holder.witness is not None and not _still_holds(obj, holder.witness())):
        holder = loose[id(obj)] = Holder(id(obj))
    holder.pin, holder.witness = obj, None
    return holder


def _still_holds(obj: object, item: object) -> bool:
    return item is not None and id(item) in map(id, gc.get_referents(obj))


def _witness_of(obj: object) -> "weakref.ref[Any] | None":
    for item in gc.get_referents(obj)[:8]:
        with suppress(TypeError):
            if not issubclass(type(item), type):
                return weakref.ref(item)
    return None


class Pins(dict[Holder, object]):
    """The loose objects that a run uses. Its stream owns this, so that they cannot keep a dropped stream alive."""


class Lease:
    """A run's use of loose holders."""

    __slots__ = ("_holders", "_pins")

    def __init__(self, pins: Pins) -> None:
        self._pins = weakref.ref(pins)
        self._holders: set[Holder] = set()

    def take(self, holders: Iterable[Holder]) -> None:
        pins = self._pins()
        for holder in holders:
            if holder not in self._holders:
                self._holders.add(holder)
                holder.users += 1
            if pins is not None and holder.pin is not None:
                pins[holder] = holder.pin
            if not (holder.plain and holder.marks):
                holder.pin = None

    def release(self) -> None:
        pins = self._pins() or Pins()
        while self._holders:
            holder = self._holders.pop()
            holder.users -= 1
            obj = pins.get(holder, holder.pin)
            holder.pin = obj if holder.marks and holder.plain else None
            if holder.users <= 0:
                if holder.marks and holder.pin is None:
                    holder.witness = _witness_of(obj)
                _retire(holder)
        pins.clear()


def _retire(holder: Holder) -> None:
    holder.plain = holder.pin is not None
    if loose.get(holder.address) is holder:
        del loose[holder.address]
    if holder.marks or holder.skips or holder.quiet:
        loose[holder.address] = holder  # now the newest
    if len(loose) > _MOST_LOOSE:
        for oldest in list(loose.values())[: len(loose) - _MOST_LOOSE // 2]:
            if oldest.users <= 0:
                _drop(oldest)


def _drop(holder: Holder) -> None:
    loose.pop(holder.address, None)
    holder.pin = None


def _owners(holder: Holder) -> int:
    return sys.getrefcount(holder.pin)


def _pinned_alone() -> int:
    holder = Holder(0)
    holder.pin = []
    return _owners(holder)


_ALONE = _pinned_alone()


def _sweep(phase: str, info: dict[str, int]) -> None:
    if loose and phase == "stop" and info["generation"]:
        for holder in list(loose.values()):
            if holder.pin is not None and holder.users <= 0 and _owners(holder) <= _ALONE:
                _drop(holder)


def start() -> None:
    """Lets go of pinned data whenever the collector lets go of its owners."""
    gc.callbacks.append(_sweep)


def stop() -> None:
    gc.callbacks.remove(_sweep)
    _globals.clear()
    for holder in list(loose.values()):
        _drop(holder)
    for holder in list(tracked.values()):
        holder.cells = holder.marks = holder.last = holder.facts = None
        holder.mixed, holder.quiet = False, 0

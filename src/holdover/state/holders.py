"""The identity of the objects that hold state, kept without keeping them alive.

An object that can be weakly referenced is known for exactly as long as it lives. A list, a dict or a
closure cell cannot be, and addresses are reused. So one with a second owner is pinned while a run
uses it. Afterwards it is forgotten if no run wrote to it; it stays pinned if it is plain data, until
its reference count shows no other owner; and otherwise it is known by its address and its digest.
"""

import gc
import sys
import weakref
from collections.abc import Iterable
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
    plain: bool = False
    users: int = 0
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


def global_holder_of(namespace: dict[str, Any], name: str) -> Holder:
    key = (id(namespace), name)
    if key not in _globals:
        _globals[key] = Holder(0)
    return _globals[key]


def loose_holder_of(obj: object) -> Holder:
    """The holder of any other object. It is pinned until `release`."""
    holder = loose.get(id(obj))
    if holder is None:
        holder = loose[id(obj)] = Holder(id(obj))
    holder.pin = obj
    return holder


def release(holders: Iterable[Holder]) -> None:
    for holder in holders:
        holder.users -= 1
        if holder.users > 0:
            continue
        if loose.get(holder.address) is holder:
            del loose[holder.address]
        if holder.marks or holder.skips:
            loose[holder.address] = holder  # now the newest
        if not (holder.marks and holder.plain):
            holder.pin, holder.plain = None, False
    if len(loose) > _MOST_LOOSE:
        for holder in list(loose.values())[: len(loose) - _MOST_LOOSE // 2]:
            if holder.users <= 0:
                _drop(holder)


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
        holder.mixed = False

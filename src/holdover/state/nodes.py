"""The identity of the objects that hold state, kept without keeping them alive.

An object that can be weakly referenced is known for exactly as long as it lives. A list, a dict or a
closure cell cannot be, and addresses are reused. So one with a second owner is pinned while it is
leased. Afterwards plain data stays pinned until nothing else refers to it, which cannot be noticed;
anything else is known by its address and one of its items.
"""

import gc
import sys
import weakref
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from itertools import islice

from msgspec import Struct

from holdover import health
from holdover.owners import Site

_MOST_LOOSE = 4096
_WITNESSES = 8
_LEASES_TO_A_SWEEP = 16
# Without the GIL there are no generations: every collection is a full one, and is reported as generation 0.
_FULL_COLLECTION = 0 if "t" in getattr(sys, "abiflags", "") else 2


class Node(Struct, eq=False, weakref=True):
    """One object that holds state, with a digest for each of its fields."""

    address: int
    ref: weakref.ref[object] | None = None
    digests: dict[Hashable, int] | None = None
    links: "dict[Hashable, Node]" = {}  # the fields whose values are nodes themselves
    variables: "dict[Hashable, Node] | None" = None  # a module's globals; a thread's or a task's own variables
    skips: dict[Hashable, int] | None = None  # fields that are too large, and when to try them again
    site: Site | None = None  # where it was built
    sole: bool = False  # it had one owner when it was first seen, so it stays that owner's when it is lent out
    shared: bool = False  # it has been met more than once as something that is shared on purpose
    wanted: bool = False  # someone has facts about it that are worth the risk of a reused address
    paced: bool = False  # so is a change that may only be found in a later run
    plain: bool = False
    pin: object = None
    witness: weakref.ref[object] | None = None  # something that it held, when it is known by address only
    leases: int = 0
    lasting: bool = False  # it has outlived a sweep


class Nodes:
    def __init__(self, on_forget: Callable[[Node], None]) -> None:
        self._on_forget = on_forget
        self._weak: dict[int, Node] = {}
        self._addresses: dict[int, Node] = {}  # by the id of the weak reference
        self.loose: dict[int, Node] = {}
        # Filled by a callback in C: one in Python would swallow what a signal handler raises during it.
        self._dead: list[weakref.ref[object]] = []
        self._leases_ended = 0
        # Whoever holds no lock empties this: letting go of an object may run the program's finalizers.
        self.unpinned: list[object] = []

    def stop(self) -> None:
        self.sweep_with_collector(False)
        for node in list(self.loose.values()):
            self._drop(node)
        self.unpinned.clear()

    def of(self, obj: object) -> Node:
        """The node of an object that can be weakly referenced."""
        node = self._weak.get(id(obj))
        if node is None or node.ref() is not obj:  # type: ignore[misc]
            if self._dead:
                self._bury()
            ref = weakref.ref(obj, self._dead.append)
            node = self._weak[id(obj)] = self._addresses[id(ref)] = Node(id(obj), ref)
        return node

    def variable(self, owner: object, name: Hashable) -> Node:
        node = self.of(owner)
        variables = node.variables = node.variables or {}
        return variables.get(name) or variables.setdefault(name, Node(0))

    def of_loose(self, obj: object) -> Node:
        """The node of any other object. It is pinned until a `Lease` takes it."""
        node = self.loose.get(id(obj))
        if node and node.witness is not None and not _still_holds(obj, node.witness()):
            self._drop(node)
            node = None
        if node is None:
            node = self.loose[id(obj)] = Node(id(obj))
        node.pin, node.witness = obj, None
        return node

    def is_certain(self, node: Node) -> bool:
        """Whether the object at this address is sure to be the one that was there at the last look."""
        return node.plain or self.loose.get(node.address) is not node

    def retire(self, node: Node, obj: object) -> None:
        node.plain = node.pin is not None
        node.witness = None if node.plain else _witness_of(obj)
        if not (node.plain or node.witness or node.wanted or node.paced or node.skips):
            self._drop(node)
        elif self.loose.get(node.address) is node:
            self.loose[node.address] = self.loose.pop(node.address)  # now the newest
        if len(self.loose) > _MOST_LOOSE:
            for oldest in list(self.loose.values())[: len(self.loose) - _MOST_LOOSE // 2]:
                if not oldest.leases:
                    self._drop(oldest)

    def _bury(self) -> None:
        while self._dead:
            node = self._addresses.pop(id(self._dead.pop()))
            if self._weak.get(node.address) is node:
                del self._weak[node.address]
            for each in (node, *node.variables.values()) if node.variables else (node,):
                self._on_forget(each)

    def _drop(self, node: Node) -> None:
        if self.loose.get(node.address) is node:
            self.loose.pop(node.address, None)
        self.unpinned.append(node.pin)
        node.pin = None
        self._on_forget(node)

    def lease_ended(self, *, left_new_pins: bool) -> None:
        self._leases_ended += 1
        if not self._leases_ended % _LEASES_TO_A_SWEEP:
            self._sweep()
        if left_new_pins:  # there may be no next lease
            self.sweep_with_collector(True)

    def sweep_with_collector(self, wanted: bool) -> None:
        """It is on as little as possible: the collector swallows what a signal handler raises in its callbacks."""
        if wanted and self._collected not in gc.callbacks:
            gc.callbacks.append(self._collected)
        elif not wanted and self._collected in gc.callbacks:
            with suppress(ValueError):  # a collection has just taken it out
                gc.callbacks.remove(self._collected)

    def _collected(self, phase: str, info: dict[str, int]) -> None:
        if phase == "stop" and info["generation"] >= _FULL_COLLECTION:
            self._sweep()
            self.unpinned.clear()
            self.sweep_with_collector(gc.callbacks[-1] != self._collected)  # or the one after it would be skipped

    def _sweep(self) -> None:
        """Lets go of pinned data that nothing else refers to."""
        for node in list(self.loose.values()):
            if node.pin is not None and not node.leases:
                node.lasting = True
                if _references(node) <= _ONLY_PINNED:
                    self._drop(node)


class Pins(dict[Node, object]):
    """The loose objects that a run uses. Its stream owns this, so that they cannot keep a dropped stream alive."""


class Lease:
    """Keeps loose objects at their addresses for as long as its pins live, or until it is released."""

    __slots__ = ("_nodes", "_pins", "_taken")

    def __init__(self, nodes: Nodes, pins: Pins) -> None:
        self._nodes, self._pins = nodes, weakref.ref(pins)
        self._taken: set[Node] = set()
        nodes.sweep_with_collector(False)

    def take(self, nodes: Iterable[Node]) -> None:
        pins = self._pins()
        for node in nodes:
            if node not in self._taken:
                self._taken.add(node)
                node.leases += 1
            if pins is not None and node.pin is not None:
                pins[node] = node.pin
            if not node.plain:
                node.pin = None

    def release(self) -> None:
        pins, left_new_pins = self._pins() or Pins(), False
        while self._taken:
            node = self._taken.pop()
            node.leases -= 1
            if not node.leases:
                self._nodes.retire(node, pins.get(node))
                left_new_pins |= node.pin is not None and not node.lasting
        self._nodes.unpinned += pins.values()
        pins.clear()
        self._nodes.lease_ended(left_new_pins=left_new_pins)


def outlasts_its_lease(node: Node) -> bool:
    """Whether a loose object that has just been read will be known again in the next run."""
    return node.plain or _witness_of(node.pin) is not None


def _newest(obj: object, most: int | None) -> list[object]:
    """Some of what it holds, without going through all of a large list or dict."""
    try:
        items = obj if type(obj) is list else obj.values() if type(obj) is dict else gc.get_referents(obj)[::-1]
        return list(islice(reversed(items), most))
    except RuntimeError as error:  # another thread is writing to it
        health.raise_if_from_signal(error)
        return gc.get_referents(obj)[:most]


def _still_holds(obj: object, item: object) -> bool:
    return item is not None and any(id(item) in map(id, _newest(obj, most)) for most in (_WITNESSES, None))


def _witness_of(obj: object) -> weakref.ref[object] | None:
    for item in _newest(obj, _WITNESSES):
        with suppress(TypeError):
            if not issubclass(type(item), type):
                return weakref.ref(item)
    return None


def _references(node: Node) -> int:
    return sys.getrefcount(node.pin)


def _pinned_alone() -> int:
    node = Node(0)
    node.pin = []
    return _references(node)


_ONLY_PINNED = _pinned_alone()

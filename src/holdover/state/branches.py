"""Shared state that is spread over many objects, and that nobody writes to: it is folded into one place, and paced."""

from collections.abc import Callable, Iterator
from itertools import count
from types import FunctionType

from holdover.records import READ_LATER, Reason, Unchecked
from holdover.state import code, pacing, reach
from holdover.state.digest import Walk
from holdover.state.nodes import Node, outlasts_its_lease
from holdover.state.pacing import Round, Table
from holdover.state.snapshots import Branch, Code, Look, Named, Place

_LEAST_WORK = 2 * pacing.COSTLY
_WORK_OF_A_FOLD = 4 * pacing.FIELD  # what a folded branch is to the one around it
_PUT_OFF: tuple[Reason, str] = ("deferred", "")
_keys = count()


class Branches:
    """By the node at the top of each."""

    def __init__(self) -> None:
        self.known: dict[Node, Branch] = {}

    def read(self, look: Look, now: Round, top: Place, read: Callable[[], int]) -> int:
        """Adds a branch to the look, and returns its digest. `read` does that in full, beginning with `top`."""
        branch = self.known.get(top.node)
        if branch is None:
            return self._read(look, now, top, read, None)
        table, digests = branch.table, []

        def read_now(_: int) -> Iterator[tuple[int, int]]:
            if not branch.named or branch.whole != _as_a_whole(branch.named, Walk(now)):
                digests.append(self._read(look, now, top, read, branch))
            yield 0, table.work

        if table.round is not now:
            table.eager = max(table.eager, table.work * now.contended)
            table.revisit(now, read_now)
        if digests:
            return digests[0]
        snapshot = look.snapshot
        snapshot.places.append(top)
        look.fields.append({})
        snapshot.code.functions += branch.code.functions
        snapshot.code.classes += branch.code.classes
        for reason, path in branch.unchecked if table.complete else (*branch.unchecked, _PUT_OFF):
            if now.starting or reason not in READ_LATER:
                snapshot.unchecked.append(Unchecked(reason, top.path + path))
        snapshot.messages += branch.messages
        look.named += branch.named or ()
        look.others += not branch.named or table.age != pacing.Age.FRESH
        _stand_in(look, branch, top)
        return branch.digest

    def _read(self, look: Look, now: Round, top: Place, read: Callable[[], int], before: Branch | None) -> int:
        snapshot, code = look.snapshot, look.snapshot.code
        start, changes, folded = len(snapshot.places), len(look.changes), len(snapshot.folded)
        functions, classes, unchecked = len(code.functions), len(code.classes), len(snapshot.unchecked)
        exposed, loose, named = len(snapshot.exposed), len(look.loose), len(look.named)
        messages, began, others = snapshot.messages, look.work, look.others
        digest = read()
        work = look.work - began
        if work <= _LEAST_WORK and not before:
            return digest
        places = snapshot.places[start:]
        if before:
            for change in look.changes[changes:]:
                change.age, change.through = max(change.age, before.table.age), top.node
        if (
            len(look.changes) > changes
            or snapshot.unread
            or any(map(_needs_watching, places))
            or not all(map(outlasts_its_lease, look.loose[loose:]))
        ):
            self.known.pop(top.node, None)
            return digest
        cut, walk = len(top.path), Walk(now)
        whole = _as_a_whole(look.named[named:], walk) if look.others == others else None
        work = work if whole is None else walk.work
        table = before.table if before else Table([0], 0, work, False, now, eager=pacing.eager_credit(work))
        unread = [(each.reason, each.path[cut:]) for each in snapshot.unchecked[unchecked:]]
        self.known[top.node] = branch = Branch(
            table,
            digest,
            cut,
            places[1:],
            [(each, path[cut:]) for each, path in snapshot.folded[folded:]],
            Code(code.functions[functions:], code.classes[classes:]),
            list(dict.fromkeys(_PUT_OFF if each[0] == "deferred" else each for each in unread)),
            snapshot.messages - messages,
            before.key if before and len(before.places) == len(places) - 1 else next(_keys),
            None if whole is None else look.named[named:],
            whole,
        )
        del snapshot.places[start + 1 :], look.fields[start + 1 :], snapshot.folded[folded:], snapshot.exposed[exposed:]
        look.work = began
        _stand_in(look, branch, top)
        return digest


def _stand_in(look: Look, branch: Branch, top: Place) -> None:
    look.snapshot.folded.append((branch, top.path))
    look.snapshot.exposed.append(top.node)
    look.work += _WORK_OF_A_FOLD


def _as_a_whole(named: list[Named], walk: Walk) -> int | None:
    """One digest of these globals, if they hold a little plain data. Of the rest, it shows what is new."""
    values: list[object] = []
    for each in named:
        if (holder := each.holder()) is None:
            return None
        namespace = reach.namespace_of(holder)
        values += map(namespace.get, each.variables)
        values.append(len(holder.__dict__ if type(holder) is FunctionType else namespace))
        for lead in map(namespace.get, each.leads):
            values += id(lead), type(lead) is FunctionType and len(lead.__dict__)
    return walk.of_plain(values)


def _needs_watching(place: Place) -> bool:
    """A change that is found late has no sure author. That will not do where one is likely, or would be an alarm."""
    names = place.node.digests or {}
    return place.node.wanted or (place.private and bool(names)) or not code.assigned.isdisjoint(names)

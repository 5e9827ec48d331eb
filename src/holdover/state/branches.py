"""Shared state that is spread over many objects, and that nobody writes to: it is folded into one place, and paced."""

from collections.abc import Callable, Iterator
from itertools import count

from holdover.records import READ_LATER, Reason, Unchecked
from holdover.state import code, pacing
from holdover.state.nodes import Node, outlasts_its_lease
from holdover.state.pacing import Round, Table
from holdover.state.snapshots import Branch, Code, Look, Place

_WORK_OF_A_FIELD = 24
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
        table, digests = branch.table, list[int]()

        def read_now(_: int) -> Iterator[tuple[int, int]]:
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
        snapshot.folded.append((branch, top.path))
        snapshot.code.functions += branch.code.functions
        snapshot.code.classes += branch.code.classes
        for reason, path in branch.unchecked if table.complete else (*branch.unchecked, _PUT_OFF):
            if now.starting or reason not in READ_LATER:
                snapshot.unchecked.append(Unchecked(reason, top.path + path))
        snapshot.messages += branch.messages
        snapshot.exposed = True
        return branch.digest

    def _read(self, look: Look, now: Round, top: Place, read: Callable[[], int], before: Branch | None) -> int:
        snapshot, code = look.snapshot, look.snapshot.code
        start, changes, folded = len(snapshot.places), len(look.changes), len(snapshot.folded)
        functions, classes, unchecked = len(code.functions), len(code.classes), len(snapshot.unchecked)
        messages, fields, loose = snapshot.messages, look.fields_read, len(look.loose)
        digest = read()
        work, places = (look.fields_read - fields) * _WORK_OF_A_FIELD, snapshot.places[start:]
        if before:
            for change in look.changes[changes:]:
                change.age, change.through = max(change.age, before.table.age), top.node
        if (
            (work <= 2 * pacing.COSTLY and not before)
            or len(look.changes) > changes
            or snapshot.unread
            or any(map(_needs_watching, places))
            or not all(map(outlasts_its_lease, look.loose[loose:]))
        ):
            self.known.pop(top.node, None)
            return digest
        table = before.table if before else Table([0], 0, work, False, now, eager=pacing.eager_credit(work))
        cut = len(top.path)
        unread = [(each.reason, each.path[cut:]) for each in snapshot.unchecked[unchecked:]]
        inner = [(each, path[cut:]) for each, path in snapshot.folded[folded:]]
        self.known[top.node] = branch = Branch(
            table,
            digest,
            cut,
            places[1:],
            inner,
            Code(code.functions[functions:], code.classes[classes:]),
            list(dict.fromkeys(_PUT_OFF if each[0] == "deferred" else each for each in unread)),
            snapshot.messages - messages,
            before.key if before and len(before.places) == len(places) - 1 else next(_keys),
        )
        del snapshot.places[start + 1 :], look.fields[start + 1 :], snapshot.folded[folded:]
        snapshot.folded.append((branch, top.path))
        return digest


def _needs_watching(place: Place) -> bool:
    """A change that is found late has no sure author. That will not do where one is likely, or would be an alarm."""
    names = place.node.digests or {}
    return place.node.wanted or (place.private and bool(names)) or not code.assigned.isdisjoint(names)

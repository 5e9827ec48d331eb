"""What a run sees of its state, and when it has to look again."""

import weakref
from collections.abc import Sequence

from msgspec import Struct

from holdover.events import Root
from holdover.records import Unchecked
from holdover.state import fingerprint
from holdover.state.branches import Branches
from holdover.state.contents import contents
from holdover.state.fingerprint import Fingerprint
from holdover.state.nodes import Lease, Nodes
from holdover.state.pacing import Round
from holdover.state.roots import look_at
from holdover.state.snapshots import Code, Look, Snapshot
from holdover.trackers.authors import Author
from holdover.trackers.writes import Activity, History, Writes, Written

_UNSEEN = Snapshot([], Code())


class View(Struct, eq=False, gc=False):
    """One root, as a run last saw it."""

    root: weakref.ref[object]
    path: str
    unattended: bool
    snapshot: Snapshot
    histories: list[History] = []  # for each place
    unchecked: Sequence[Unchecked] = ()
    seen: int = 0  # the order of the latest write at that time
    pauses: int = 0  # how often the run's handlers had suspended by then
    unsettled: bool = False  # it holds writes of a run that is still going, which may yet put them back
    _fingerprint: Fingerprint | None = None

    @property
    def fingerprint(self) -> Fingerprint:
        self._fingerprint = self._fingerprint or fingerprint.of_snapshot(self.snapshot)
        return self._fingerprint


def view_of(root: Root) -> View:
    return View(weakref.ref(root.obj), root.path, root.unattended, _UNSEEN)


class Views:
    def __init__(
        self, roots: Sequence[Root], author: Author, nodes: Nodes, branches: Branches, writes: Writes, lease: Lease
    ) -> None:
        self.by_root = {id(root.obj): view_of(root) for root in roots}
        self.all = list(self.by_root.values())
        self.pauses = 0
        self.admitted = False
        self.lease = lease
        self._latest = _UNSEEN
        self._author, self._nodes, self._branches, self._writes = author, nodes, branches, writes

    def look(
        self,
        view: View,
        now: Round,
        actor: Activity | None = None,
        changed: dict[str, None] | None = None,
        *,
        own: bool = False,
    ) -> list[Written]:
        """Reads a root again, and gives each change to its author.

        It returns the fields that other runs have written, and with `own` this run's as well.
        """
        if (root := view.root()) is None:
            return []
        look = look_at(root, view.path, self._nodes, self._branches, now)
        return self._absorb(view, look, now, actor, changed, own)

    def constants(self, view: View, now: Round) -> list[str]:
        """The texts in upper-case globals and class attributes that no run has written."""
        if (root := view.root()) is None:
            return []
        look = look_at(root, view.path, self._nodes, self._branches, now, unfolded=True)
        written = {state.name for state in self._absorb(view, look, now, None, None, True)}
        fields = [
            each
            for place, each in zip(look.snapshot.places, look.fields, strict=True)
            if place.route in ("global", "class")
        ]
        named = [
            value for each in fields for name, value in each.items() if str(name).isupper() and name not in written
        ]
        return [text for value in named if type(value) in (str, tuple) for text in contents(value).texts]

    def _absorb(
        self, view: View, look: Look, now: Round, actor: Activity | None, changed: dict[str, None] | None, own: bool
    ) -> list[Written]:
        snapshot, author, writes = look.snapshot, self._author, self._writes
        if look.loose:
            self.lease.take(look.loose)
        if view.snapshot is _UNSEEN and (snapshot.code.functions or snapshot.code.classes):
            author.code.append(snapshot.code)
        if now.starting:
            view.unchecked = snapshot.unchecked
        elif snapshot.unchecked:
            view.unchecked = list(dict.fromkeys([*view.unchecked, *snapshot.unchecked]))
        if look.changes:
            writes.absorb(look, author, actor, unattended=view.unattended)
            for change in look.changes:
                if changed is not None and not change.within:
                    changed[change.place.path_to(change.name)] = None
        view.snapshot, view.seen, view.pauses, view._fingerprint = snapshot, writes.clock, self.pauses, None
        view.histories, self._latest, written = [], snapshot, False
        for place in snapshot.places:
            history = writes.histories[place.node]
            view.histories.append(history)
            if history.last is not author:
                if history.last and not history.mixed:
                    history.mixed = not author.stamp.task.includes(history.last.stamp.task)
                if self.admitted:
                    history.last = author
            for write in history.writes.values() if history.writes else ():
                written = written or own or write.authors != (author,)
        return writes.written(look, view.histories, None if own else author) if written else []

    def look_at_exposed(self, now: Round) -> None:
        """Looks at what code other than a root's own could have changed, unless the last look has just read it."""
        read = {place.node for place in self._latest.places}
        for view in self.all:
            exposed = view.snapshot.exposed
            # The edges' conditions may have run since then.
            if self._author.lingers or (exposed and view.unattended) or not read.issuperset(exposed):
                self.look(view, now)
                read.update(place.node for place in view.snapshot.places)

    @property
    def unread(self) -> bool:
        return any(view.snapshot.unread for view in self.all)

    def admit(self) -> None:
        """From now on the run counts as having used its state. One that is turned away never does."""
        self.admitted = True
        for view in self.all:
            for history in view.histories:
                history.last = self._author

    def is_stale(self, view: View) -> bool:
        """Whether another run may have been at it since the last look."""
        for history in view.histories:
            if history.last is not self._author or history.changed > view.seen or history.under_way:
                return True
        return view.unsettled

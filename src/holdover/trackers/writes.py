"""Who wrote each field. A write is remembered until it is put back, or the application takes the field over.

A write is a run's if it was made while that run's code was running, or if it holds that run's data.
"""

import time
from collections import defaultdict
from collections.abc import Hashable
from itertools import islice

from msgspec import Struct

from holdover.owners import Stamp, Task, one_of
from holdover.state import code, digest
from holdover.state.digest import BLANKS
from holdover.state.nodes import Node, Nodes
from holdover.state.pacing import Age
from holdover.state.snapshots import Change, Look, Place
from holdover.trackers.authors import Author, Inspector

_MOST_AUTHORS = 8
CALM_LOOKS = 200


class Write(Struct, eq=False, gc=False):
    baseline: int  # the digest from before any run wrote to it
    field: str  # the name by which code knows it
    digest: int = 0
    authors: tuple[Author, ...] = ()  # of different tasks, the latest first
    executor: str | None = None
    time: float = 0.0
    order: int = 0
    witnessed: bool = False  # nothing but the author's handler ran while it was made
    times: int = 0  # how often it has changed
    with_loading: bool = False  # it was set along with a resource, or a collection that filled a blank
    borrowed: bool = False  # the field was pointed at something that is shared on purpose
    unused: bool = False  # it has had its note as something that a run's code makes no use of
    searched: int = 0  # its order, when it was large and no task's data was found in it
    rests: int = 0  # for how many more runs a change to it is then not searched
    stores_data: bool | None = None  # for a store: whether tasks' data was found in it, once that has been asked


class Activity(Struct, eq=False, gc=False):
    """One call of a handler, while it is under way."""

    author: Author
    executor: str
    witnessed: bool  # nothing but the handler has run since the last look


APPLICATION = Activity(Author(Stamp("", Task(""), 0)), "", witnessed=False)  # as when it calls a reset()


class History(Struct, eq=False, gc=False):
    """What runs have done with one node."""

    last: Author | None = None
    mixed: bool = False  # more than one task has met it
    writes: dict[Hashable, Write] | None = None
    under_way: dict[Activity, None] = {}
    changed: int = 0  # the order of its latest change
    calm: int = 0  # how many looks between a handler's suspensions have found nothing to report

    @property
    def is_busy(self) -> bool:
        """A handler is at it, tasks share it, and looks have not yet shown that they leave each other alone."""
        return bool(self.under_way) and self.mixed and self.calm < CALM_LOOKS


class Written(Struct):
    """A field that a run wrote, with what it holds now."""

    place: Place
    name: Hashable
    path: str
    write: Write
    value: object

    @property
    def private(self) -> bool:
        """The framework's own fields belong to one task, even on an agent or a tool."""
        return (self.place.private or not self.place.program) and not self.write.borrowed


class Writes:
    def __init__(self, nodes: Nodes, inspector: Inspector) -> None:
        self._nodes, self._inspector = nodes, inspector
        self.histories: defaultdict[Node, History] = defaultdict(History)
        self.clock = 0  # orders writes and checkpoints

    def absorb(self, look: Look, looker: Author, actor: Activity | None, *, unattended: bool) -> None:
        """Gives each change that a look found to its author. `actor` is the handler that has just been running."""
        for change in look.changes:
            place, after = change.place, change.after
            history = met = self.histories[place.node]
            if change.through:
                met = self.histories[change.through]
                history.last, history.mixed = met.last, met.mixed
            self.clock = history.changed = self.clock + 1
            earlier = history.writes.pop(change.name, None) if history.writes else None
            write = earlier or Write(change.before, _field_of(change))
            if after in (write.baseline, digest.RESOURCE) or (after in BLANKS and write.baseline in BLANKS):
                continue
            if change.within and (earlier is None or after in BLANKS):
                continue
            if self._attribute(write, change, met, looker, actor, unattended and not place.program):
                write.digest, write.times = after, write.times + 1
                write.borrowed = write.borrowed if change.within else change.borrowed
                write.with_loading = type(change.value) is bool and _loads_something(look, place)
                history.writes = history.writes or {}
                history.writes[change.name], place.node.wanted = write, True

    def written(self, look: Look, histories: list[History], but_for: Author | None) -> list[Written]:
        """The fields that runs have written, leaving out those that only one has."""
        left_out = (but_for,)
        return [
            Written(place, name, place.path_to(name), write, fields.get(name))
            for place, fields, history in zip(look.snapshot.places, look.fields, histories, strict=True)
            if history.writes
            for name, write in history.writes.items()
            if write.authors != left_out and (write.digest not in BLANKS or self._nodes.is_certain(place.node))
        ]

    def _attribute(
        self, write: Write, change: Change, history: History, looker: Author, actor: Activity | None, unattended: bool
    ) -> bool:
        """Returns whether any run's write is still there."""
        seen = actor is not None and actor.witnessed and change.age == Age.FRESH
        suspects = [actor] if actor and seen else _suspects(change, history, actor, unattended)
        if actor and seen and len(history.under_way) > 1 and write.stores_data is None:  # a store is no finding
            suspects = self._instead_of(actor, write, change, history) or suspects
        write.witnessed = seen and not change.library
        if len(suspects) == 1 and suspects[0].author is looker and write.authors in ((), (looker,)):  # nearly always
            write.authors, write.executor = (looker,), suspects[0].executor or None
            write.time, write.order = time.time(), self.clock
            return True
        authors = list(dict.fromkeys(each.author for each in suspects))
        if authors != [looker] and (write.authors or not write.witnessed):
            authors = self._by_data(write, change, authors, history.last, looker)
        if not authors:
            return bool(write.authors)
        for author in reversed(authors):
            others = (each for each in write.authors if not author.stamp.task.includes(each.stamp.task))
            write.authors = (author, *islice(others, _MOST_AUTHORS - 1))
        write.executor = next((each.executor or None for each in suspects if each.author is authors[0]), None)
        write.time, write.order = time.time(), self.clock
        return True

    def _instead_of(self, actor: Activity, write: Write, change: Change, history: History) -> list[Activity]:
        """Waiting handlers whose text is new there, if the actor's is not. A tool's thread may have written it."""
        newest = islice(reversed(history.under_way), _MOST_AUTHORS)
        asked = {each.author: each for each in newest if each.author not in write.authors} | {actor.author: actor}
        held = self._inspector.holdings(
            self._inspector.glance(change.value, write.field), list(asked), write.field, None
        )
        writers = [asked[each.author] for each in held if each.score or each.author is actor.author]
        return [] if actor in writers else writers

    def _by_data(
        self, write: Write, change: Change, suspects: list[Author], last: Author | None, looker: Author
    ) -> list[Author]:
        """The authors of a change that nobody saw being made. With none, only those whose data is there remain."""
        place, inspector = change.place, self._inspector
        found = inspector.read(change.value, write.field, None, private=place.private or not place.program)
        if suspects:
            held = inspector.holdings(found, suspects, write.field, None)
            held = held or inspector.holdings(found, [looker], write.field, None)
            new = [each.author for each in held if each.author not in write.authors]
            late = change.age == Age.UNKNOWN and not new
            return (inspector.whoever(found, suspects[-1]) if late else new) or [_one_of(suspects)]
        # The application made it: to get the looker's task ready, or to keep something of an earlier one.
        mine = inspector.holdings(found, [looker], write.field, None)
        earlier = [] if place.is_variable else list(dict.fromkeys([*filter(None, [last]), *write.authors]))
        theirs = [
            each.author
            for each in inspector.holdings(found, earlier, write.field, None, looker.names | looker.given)
            # What names the looker as well is a list of them all, or a question that both have asked.
            if not mine or (each.texts - mine[0].texts if each.texts else each.author in write.authors)
        ]
        write.authors = tuple(author for author in write.authors if author in theirs or (found.store and earlier))
        return [each.author for each in mine] + [author for author in theirs if author not in write.authors]


def _suspects(change: Change, history: History, actor: Activity | None, unattended: bool) -> list[Activity]:
    """Whose code may have been running when a change was made that nobody saw. None means the application's."""
    last = history.last
    if actor is APPLICATION or (actor is None and change.place.route == "context" and change.place.is_variable):
        return []
    if change.age == Age.UNKNOWN and last:
        return [Activity(_one_of([last], nameless=True) if history.mixed else last, "", False)]
    under_way = list(islice(reversed(history.under_way), _MOST_AUTHORS))
    if actor and actor not in under_way:
        under_way.append(actor)
    if under_way:
        return under_way
    if last and (last.live or last.lingers or unattended or change.age):
        return [Activity(last, "", False)]
    return []


def _one_of(authors: list[Author], *, nameless: bool = False) -> Author:
    stamp = one_of([author.stamp for author in authors], nameless=nameless)
    return authors[-1] if stamp is authors[-1].stamp else Author(stamp, code=authors[-1].code, live=authors[-1].live)


def _loads_something(look: Look, place: Place) -> bool:
    return any(
        each.before in BLANKS and type(each.value) not in (bool, int, float) and each.value is not None
        for each in look.changes
        if each.place.path.startswith(place.path)
    )


def _field_of(change: Change) -> str:
    if type(change.name) is str and change.name and (change.place.trusted_names or change.name in code.vocabulary):
        return change.name
    names = change.place.path_to(change.name).split(".")
    return next((name for name in reversed(names) if name not in ("*", code.UNKNOWN_NAME)), "")

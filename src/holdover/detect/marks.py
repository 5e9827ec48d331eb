"""Who wrote each piece of state. A mark stays on a cell until it is put back or the application takes it over."""

import time
from collections.abc import Callable
from itertools import count, islice

from msgspec import Struct

from holdover.detect import words
from holdover.detect.provenance import Provenance
from holdover.detect.runs import Run, View, Visit
from holdover.detect.tasks import Stamp, Task, new_id, one_of
from holdover.state import digest, writes
from holdover.state.cells import Change
from holdover.state.contents import contents, size_of
from holdover.state.snapshot import Snapshot

clock = count()  # orders writes and checkpoints


class Writer(Struct, gc=False):
    stamp: Stamp
    executor: str | None
    keys: set[str]


WriterOf = Callable[[Change], Writer | None]


class Mark(Struct, eq=False, gc=False):
    baseline: int  # the digest from before any run wrote to it
    digest: int
    writer: Stamp
    executor: str | None
    time: float
    order: int
    size: int | None
    partition: int | None = None  # it was filed under this session id, conversation or tenant
    earlier: "Mark | None" = None  # another task's write that this one followed

    @property
    def layers(self) -> "tuple[Mark, ...]":
        """The writes whose data is still there, oldest first: a collection that grew keeps the earlier one."""
        earlier = self.earlier
        if earlier and earlier.size and self.size and self.size > earlier.size:
            return earlier, self
        return (self,)


def apply(change: Change, writer: Writer | WriterOf, provenance: Provenance) -> None:
    """Updates a cell's mark. Finding the writer can be costly, so `writer` may be a function that does it."""
    holder, after = change.place.holder, change.after
    marks = holder.marks = holder.marks or {}
    mark: Mark | None = marks.pop(change.name, None)
    baseline = mark.baseline if mark else change.before
    if after == baseline or after == digest.RESOURCE or (after in digest.BLANKS and baseline in digest.BLANKS):
        return
    if mark and mark.earlier and after == mark.earlier.digest:
        mark = mark.earlier
    elif change.within:
        mark = None if after in digest.BLANKS else mark
    elif by := writer if isinstance(writer, Writer) else writer(change):
        if mark or not change.setting_up:
            value = change.value
            partition = _partition(value, by.keys) if by.keys and change.place.program else None
            earlier = _earlier(mark, by.stamp) if mark else None
            order = next(clock)
            mark = Mark(baseline, after, by.stamp, by.executor, time.time(), order, size_of(value), partition, earlier)
    elif mark and not provenance.holds_text_of(_ends(change.value), mark.writer.task):
        mark = None  # the application has replaced or cleared what the run wrote
    if mark:
        marks[change.name] = mark


def hand_over(view: View, writer: Stamp) -> None:
    for place in view.snapshot.places:
        for mark in (place.holder.marks or {}).values() if not place.program else ():
            mark.writer, mark.earlier = writer, None


def is_setting_up(change: Change, snapshot: Snapshot, run: Run) -> bool:
    """Whether it was loaded on first use, and looks like reference data and not like an id or a history."""
    name, value = (
        change.name if type(change.name) is str and change.name else change.place.path.rpartition(".")[2],
        change.value,
    )
    first_call = change.place.route == "cached" and change.before == digest.NOTHING and change.place.trusted_names
    role = "data" if first_call else writes.set_up_as(snapshot.code_that_uses(name), name)
    if role != "data":
        return role == "flag"
    if issubclass(type(value), int | float) or (type(value) is str and " " not in value):
        return False
    found = contents(value, 2_000)
    if not run.keys.isdisjoint(found.texts):
        return False
    return (
        not found.messages and not found.sessions and not any(words.within(text, run.own_text) for text in found.texts)
    )


def _earlier(mark: Mark, writer: Stamp) -> Mark | None:
    earlier = mark.earlier if writer.task.includes(mark.writer.task) else mark
    if earlier:
        earlier.earlier = None
    return earlier


def _ends(value: object) -> list[str]:
    """What was written last is near the end, unless things are put in at the front."""
    if type(value) is list:
        value = [*value[:8], *value[8:][-64:]]
    elif type(value) is dict:
        value = list(islice(reversed(value.items()), 64))
    texts = contents(value, 4_000).texts
    return [*texts[:-65:-1], *texts[:-64][:64]]


def _partition(value: object, keys: set[str]) -> int | None:
    """The narrowest of the writer's own ids under which this mapping files things, if any."""
    if not issubclass(type(value), dict):
        return None
    mapping: dict[object, object] = value  # type: ignore[assignment]
    found = [key for key in keys if dict.__contains__(mapping, key)]
    if not found:
        newest = list(islice(dict.__reversed__(mapping), 8))
        names = contents(newest, 64).texts
        found = [
            key for key in keys if any(key in name.split(":") or (len(key) > 15 and key in name) for name in names)
        ]
    return hash(max(found, key=len)) if found else None


class Blame:
    """Finds the writer of a change, among the handlers that are under way."""

    def __init__(self, live: dict[Run, None]) -> None:
        self._live = live
        self.visits: dict[Visit, None] = {}

    def of(self, change: Change, view: View, run: Run, actor: Visit | None) -> Writer | None:
        """`view` still has the snapshot from before the change. None means the application."""
        holder = change.place.holder
        if change.late:
            if holder.last is None or not _may_write(view, change, run):
                return None
            someone = Stamp("", Task(new_id()), time.time(), holder.last.instance, state="ended")
            return Writer(someone if holder.mixed else holder.last, view.path, set())
        if change.unwatched:
            return self._among_live_runs(change)
        if actor and (actor.witnessed or not holder.mixed) and view.place_of(holder):
            if actor.witnessed or _may_write(view, change, run):
                return Writer(run.stamp, actor.executor, run.keys)
            return None
        suspects = [
            visit
            for visit in self.visits
            if any(each.place_of(holder) and _may_write(each, change, visit.run) for each in visit.views)
        ]
        # A handler that is looked at around each step has not done it itself, though a task of its may have.
        suspects = [visit for visit in suspects if not visit.steps_left] or suspects
        if suspects:
            stamp = one_of([visit.run.stamp for visit in suspects], time.time())
            return Writer(stamp, suspects[-1].executor, set().union(*(visit.run.keys for visit in suspects)))
        if view.unattended and holder.last and not change.place.program:
            return Writer(holder.last, None, set())
        return None

    def _among_live_runs(self, change: Change) -> Writer | None:
        runs = [
            run
            for run in self._live
            if run.fingerprint  # it has started
            and any(view.place_of(change.place.holder) and _may_write(view, change, run) for view in run.views.values())
        ]
        stamps, keys = [run.stamp for run in runs], set[str]().union(*(run.keys for run in runs))
        return Writer(one_of(stamps, time.time()), None, keys) if runs else None

    def at_end(self, change: Change, view: View, run: Run) -> Writer | None:
        """A change that no handler's own look saw, such as to a list that was sent on in a message."""
        if writer := self.of(change, view, run, None):
            return writer
        if not change.late and view.place_of(change.place.holder) and _may_write(view, change, run, all_code=True):
            return Writer(run.stamp, None, run.keys)
        return None


def _may_write(view: View, change: Change, run: Run, *, all_code: bool = False) -> bool:
    place = view.place_of(change.place.holder) or change.place
    if not place.program:
        return True
    functions = [body for each in (run.views.values() if all_code else (view,)) for body in each.snapshot.code()]
    if writes.may_write(functions, place.path.split(".")[1:] + ([change.name] if change.name else [])):
        return True
    return not change.late and any(words.within(text, run.own_text) for text in contents(change.value, 2_000).texts)

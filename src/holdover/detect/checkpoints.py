"""A checkpoint restore as a boundary: what was written after the checkpoint must not outlast the restore."""

from typing import Any, NamedTuple

from cachetools import LRUCache

from holdover.detect import carried_state, marks
from holdover.detect.findings import where
from holdover.detect.runs import Cause, Run, View
from holdover.detect.tasks import Stamp
from holdover.state.holders import Holder

MOST_CHECKPOINTS = 10_000
_MOST_CELLS = 64  # kept for each, to tell a value that was changed and put back from one that was not


class Saved(NamedTuple):
    stamp: Stamp
    order: int
    cells: tuple[int, ...]  # the written cells as they were then


def _cell_key(holder: Holder, name: Any, digest: int) -> int:
    return hash((holder.address, name, digest))


class Checkpoints:
    def __init__(self) -> None:
        self._saved: LRUCache[int, Saved] = LRUCache(MOST_CHECKPOINTS)

    def get(self, checkpoint_id: str) -> Saved | None:
        return self._saved.get(hash(checkpoint_id))

    def note(self, run: Run, checkpoint_id: str) -> None:
        if hash(checkpoint_id) not in self._saved:
            holders = [place.holder for view in run.views.values() for place in view.snapshot.places]
            cells = [_cell_key(h, name, mark.digest) for h in holders for name, mark in (h.marks or {}).items()]
            self._saved[hash(checkpoint_id)] = Saved(run.stamp, next(marks.clock), tuple(cells[:_MOST_CELLS]))


def check(run: Run, view: View, saved: Saved, restored_at: int) -> None:
    found: dict[str, carried_state.Held] = {}
    for place, name, mark, value in carried_state.held(view):
        later = saved.order < mark.order < restored_at and run.task.includes(mark.writer.task)
        if later and not view.unattended and _cell_key(place.holder, name, mark.digest) not in saved.cells:
            found[place.path_to(name)] = (place.path_to(name), place, mark, value)
    for state in carried_state.outermost(found):
        cause = Cause(
            ("checkpoint", run.instance.name, view.path),
            f"restoring a checkpoint does not undo what {view.path}, built at "
            f"{where(view.snapshot.places[0].holder.site)}, wrote after it was saved",
            "save and restore it in on_checkpoint_save and on_checkpoint_restore, or resume on a new workflow",
        )
        if carried_state.found(run, view, state, cause):
            run.carried[state[0]] = view.path

"""Looks at a run's state: when it starts, around each handler, and when it ends."""

import weakref
from functools import partial

from holdover.detect import carried_state, marks
from holdover.detect.marks import Blame, Writer, WriterOf
from holdover.detect.provenance import Provenance
from holdover.detect.runs import Instance, Run, View, Visit
from holdover.state import fingerprint
from holdover.state.digest import BLANKS
from holdover.state.parts import Moment
from holdover.state.snapshot import Snapshot, take

_STEPS = 24  # suspensions of one handler that are looked at from both sides when runs overlap


class Sight:
    def __init__(self, provenance: Provenance) -> None:
        self.provenance = provenance
        self.live: dict[Run, None] = {}
        self.blame = Blame(self.live)

    def open(self, run: Run, root: object, path: str, *, unattended: bool = False) -> View:
        """Takes the first look at a root. The caller then calls `settle`."""
        snapshot = take(root, path, run.parts)
        view = run.views[id(root)] = View(weakref.ref(root), path, snapshot, None, unattended)
        if snapshot.changes or snapshot.loose or snapshot.unchecked:
            self._absorb(run, view, snapshot, None, None)
        return view

    def look(self, run: Run, view: View, actor: Visit | None = None, writer: Writer | WriterOf | None = None) -> None:
        """Takes another look, at everything. Changes are given to `writer`, or else to whoever made them."""
        root = view.root()
        if root is not None:
            self._absorb(run, view, take(root, view.path), actor, writer)

    def _look_at(
        self, moment: Moment, run: Run, view: View, actor: Visit | None, writer: WriterOf | None = None
    ) -> None:
        """Takes another look, and spares what need not be read again at this moment of the run."""
        root, run.parts.moment = view.root(), moment
        if root is not None:
            self._absorb(run, view, take(root, view.path, run.parts), actor, writer)

    def _absorb(
        self, run: Run, view: View, snapshot: Snapshot, actor: Visit | None, writer: Writer | WriterOf | None
    ) -> None:
        if snapshot.loose:
            run.lease.take(snapshot.loose)
        for change in snapshot.changes:
            place, by = change.place, writer
            if place.program and change.before in BLANKS and not change.setting_up:
                change.setting_up = marks.is_setting_up(change, snapshot, run)
            if actor:
                if not change.within:
                    actor.changed[place.path_to(change.name)] = None
                holder = place.holder
                if (
                    holder.last is run.stamp
                    and not (change.late or change.unwatched)
                    and (actor.witnessed or not (place.program or holder.mixed))
                ):
                    by = Writer(run.stamp, actor.executor, run.keys)
            marks.apply(change, by or partial(self.blame.of, view=view, run=run, actor=actor), self.provenance)
        for reason in snapshot.unchecked:
            run.unchecked[reason] = run.unchecked.get(reason, 0) + 1
        view.snapshot, view.fingerprint, view.pauses = snapshot, None, run.pauses

    def settle(self, run: Run, view: View, *, check: bool = True, starting: bool = False) -> None:
        """Notes that this run has been here, reports what it finds of other tasks, and lets go of the values."""
        stamp, snapshot = run.stamp, view.snapshot
        for place in snapshot.places:
            holder = place.holder
            if holder.last is not stamp:
                if holder.last is not None and not holder.mixed:
                    holder.mixed = not stamp.task.includes(holder.last.task)
                holder.last = stamp
            if holder.mixed and (place.program or holder.marks):
                view.contended = True
        if snapshot.marked:
            try:
                if check and (starting or view.contended):
                    carried_state.check(run, view, starting=starting)
            finally:
                snapshot.forget_values()

    def enter(self, run: Run, executor: str, views: tuple[View, ...], *, fingerprinted: bool) -> Visit:
        witnessed = True
        for view in views:
            # The last look still holds if nothing in it has another owner or has met another run.
            current = not (view.snapshot.exposed or view.foreign)
            for place in view.snapshot.places:
                if place.holder.marks and place.holder.last is not run.stamp:
                    current = False
            if not current:
                self._look_at("handler", run, view, None)
                self.settle(run, view)
            elif view.pauses != run.pauses:
                witnessed = False
        first = views[0]
        if fingerprinted and first.fingerprint is None:
            first.fingerprint = fingerprint.of_snapshot(first.snapshot)
        steps = _STEPS if first.contended and len(self.live) > 1 else 0
        visit = Visit(run, executor, views, first.snapshot, first.fingerprint, witnessed, steps)
        self.blame.visits[visit] = None
        return visit

    def step(self, visit: Visit, *, paused: bool) -> None:
        """Looks just after a handler has suspended, or just before it goes on."""
        for view in visit.views:
            self._look_at("handler", visit.run, view, visit if paused else None)
            self.settle(visit.run, view, check=not paused)
        visit.witnessed = not paused
        visit.steps_left -= not paused

    def look_at_state(self, visit: Visit, state: object, runner: View) -> None:
        """Looks at the workflow's shared state after a handler has set some."""
        run = visit.run
        view = View(weakref.ref(state), f"{runner.path}.state", runner.snapshot)
        self.look(run, view, visit, Writer(run.stamp, visit.executor, run.keys))
        self.settle(run, view, check=False)

    def leave(self, visit: Visit) -> None:
        try:
            for view in visit.views:
                self._look_at("handler", visit.run, view, visit)
                self.settle(visit.run, view, check=not visit.witnessed)
        finally:
            self.blame.visits.pop(visit, None)

    def stragglers(self, instance: Instance) -> list[Visit]:
        """Handlers that have outlived their run on this workflow."""
        return [visit for visit in self.blame.visits if visit.run.outcome and visit.run.instance is instance]

    def close(self, run: Run) -> None:
        """The last look, at whatever something other than its own handler could have changed."""
        for view in run.views.values():
            if view.unattended or view.snapshot.exposed:
                self._look_at("end", run, view, None, partial(self.blame.at_end, view=view, run=run))
                self.settle(run, view, check=False)

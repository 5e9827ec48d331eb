"""The events that should clear state: the contract's reset before a task, a replan, and a checkpoint restore."""

from msgspec import Struct
from msgspec.structs import replace

from holdover.checks import boundaries
from holdover.checks.evidence import Cause, Evidence, Origin
from holdover.engine.core import Engine
from holdover.engine.runs import Run
from holdover.events import Replanned, Restored
from holdover.owners import Stamp
from holdover.state.nodes import Node
from holdover.state.pacing import Round
from holdover.state.snapshots import Place
from holdover.trackers.authors import Author
from holdover.trackers.views import View
from holdover.trackers.writes import APPLICATION, Activity


class ResetPlan(Struct):
    """What may be reset before a task without harm to any other."""

    views: list[View]  # those that another task has used
    parts: list[tuple[str, object]]  # the objects that they hold, less those that a live run is using
    unused: list[object]  # objects that no run has met yet
    contested: set[str]  # the names of shared fields that a live run has written to


def plan_reset(engine: Engine, run: Run) -> ResetPlan:
    """The caller holds the lock until it has made known that the reset is under way."""
    plan, now = ResetPlan([], [], [], set()), Round(engine.tables)
    in_use = _used_by_others(engine, run)
    for view in run.views.all:
        run.views.look(view, now)
        places = list(zip(view.snapshot.places, view.histories, strict=True))
        plan.unused += [_object(place) for place, history in places if history.last is None]
        writes = [(place, write) for place, history in places for write in (history.writes or {}).values()]
        theirs = [(place, write) for place, write in writes if _is_other(run, write.authors[0].stamp)]
        met = any(_is_own(place) and history.last and _is_other(run, history.last.stamp) for place, history in places)
        # What another task wrote to shared equipment is no reason to wipe a conversation that goes on.
        if not (met or any(_is_own(place) or run.info.reused or not run.info.previous for place, _ in theirs)):
            continue
        plan.views.append(view)
        for place, write in theirs:
            waiting = write.authors[0].instance and write.authors[0].instance.waits_for
            if _is_own(place) and waiting and waiting.task.includes(write.authors[0].stamp.task):
                refuse(engine, run, waiting)
            elif write.authors[0].live:
                plan.contested.add(write.field)
        if not any(_is_own(place) and place.node in in_use for place, _ in places):
            # What its code merely names, such as a global, is not its to reset.
            held = [place for place, _ in places if place.route == "field" and place.node not in in_use]
            plan.parts += [(place.path, part) for place in held if (part := _object(place)) is not None]
    return plan


def refuse_if_waiting(engine: Engine, run: Run, workflow: object) -> Stamp | None:
    """Returns the workflow's last run, if that was another task's and is over."""
    with engine.lock:
        instance = engine.instances.get(engine.nodes.of(workflow))
        if instance is None or instance.outcome is None or not instance.last or not _is_other(run, instance.last):
            return None
        if instance.waits_for:
            refuse(engine, run, instance.waits_for)
        return instance.last


def refuse(engine: Engine, run: Run, waiting: Stamp) -> None:
    """A reset would destroy a task that is waiting for an answer, so the newcomer is turned away instead."""
    path, detail = "workflow.pending_requests", "another task is waiting for an answer"
    evidence = Evidence("failed-reset", path, Cause("waiting"), None, detail, "changed", (Origin(waiting),), True)
    engine.policy.decide(run.verdict, evidence, refuse=True)


def reset_done(engine: Engine, run: Run, plan: ResetPlan, *, admit: bool) -> None:
    """Names what other tasks wrote that is still there."""
    with engine.lock:
        now = Round(engine.tables, starting=True)
        left = [f"{step.activity.executor}.running_handler" for step in engine.stragglers(run.info.instance)]
        for view in run.views.all:
            written = run.views.look(view, now, APPLICATION)
            found = list(engine.inherited(run, view, written, starting=True))
            if view in plan.views:
                found = [_not_cleared(view, each) if each.lowered is None else each for each in found]
                left += [each.path for each in engine.report(run, found)]
            elif admit:
                engine.report(run, found)
        engine.note_unchecked(run, run.views.all)
        run.note_reset("before-task", plan.views, left)
        if admit:
            engine.let_in(run)


def replanned(engine: Engine, run: Run, event: Replanned) -> None:
    with engine.lock:
        assert run.plans
        engine.record_replan(run)
        run.plans.replanned()
        # The others are checked when their own handler of the reset returns.
        for view in (run.views.by_root[id(participant)] for participant in event.unhandled):
            engine.check_participant(run, view, run.views.look(view, Round(engine.tables), own=True))


def checkpoint_saved(engine: Engine, run: Run, checkpoint: str) -> None:
    with engine.lock:
        if engine.checkpoints.get(checkpoint) is None:
            for view in run.views.all:
                if view.unattended or run.info.instance.form == "functional":  # which saves from inside its step
                    run.views.look(view, Round(engine.tables))
            engine.checkpoints.note(checkpoint, run.info.stamp, engine.writes.clock, run.views.all)


def restored(engine: Engine, run: Run, event: Restored) -> None:
    """What a restore changed is the checkpoint's; what it left is checked against the checkpoint."""
    with engine.lock:
        saved, before, now = run.restores, engine.writes.clock, Round(engine.tables, starting=True)
        foreign = saved and not run.info.task.includes(saved.stamp.task)
        author = Author(saved.stamp) if saved and foreign else run.author
        for view in run.views.all:
            written = run.views.look(view, now, Activity(author, "", witnessed=True), own=True)
            left = [state for state in written if state.write.order <= before]
            if view.unattended:  # the restore rewrote the rest, even where the new equals the old
                for state in written:
                    if state.name not in event.untouched:
                        state.write.authors = (author,)
                left = [state for state in left if state.name in event.untouched]
            if saved:
                engine.report(run, boundaries.after_restore(run.carried, view, left, saved))
            engine.check(run, view, written, starting=True)
        engine.let_in(run)
        run.info.instance.restored = run.verdict.blocked is None


def _not_cleared(view: View, evidence: Evidence) -> Evidence:
    if not evidence.private and evidence.grade == "changed":
        return evidence
    return replace(evidence, kind="failed-reset", cause=Cause("before-task", view.path))


def _used_by_others(engine: Engine, run: Run) -> set[Node]:
    runs = {*engine.live, *(step.run for step in engine.steps)}
    return {
        place.node
        for other in runs
        if other.info.instance is not run.info.instance and not run.info.task.includes(other.info.task)
        for view in other.views.all
        for place in view.snapshot.places
    }


def _is_other(run: Run, stamp: Stamp) -> bool:
    return not run.info.task.includes(stamp.task) and not run.verdict.permits(stamp.task)


def _is_own(place: Place) -> bool:
    return place.private and place.route == "field"


def _object(place: Place) -> object:
    return place.node.ref and place.node.ref()

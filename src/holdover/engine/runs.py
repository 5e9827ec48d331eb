"""A run while it lasts: what each tracker and check keeps for it. Each part is written by its own module alone."""

import time
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from holdover import privacy
from holdover.checks.carried_state import CarriedState
from holdover.checks.replans import Plans
from holdover.engine.policy import Verdict
from holdover.engine.sides import task_name, where
from holdover.records import Outcome, ResetRecord, RunRecord
from holdover.state.fingerprint import Fingerprint
from holdover.state.snapshots import Snapshot
from holdover.text import Reader
from holdover.trackers.authors import Author
from holdover.trackers.checkpoints import Saved
from holdover.trackers.instances import RunInfo
from holdover.trackers.said import Said
from holdover.trackers.views import View, Views
from holdover.trackers.writes import CALM_LOOKS, Activity, History


class Start(Struct, frozen=True):
    """The state that a run was let in with."""

    fingerprint: Fingerprint
    sessions: list[str]
    messages: int
    shared_executors: list[str]


class Run(Struct, eq=False):
    info: RunInfo
    parent: "Run | None"  # of the same task
    via: str | None  # the parent's executor that started it
    author: Author
    views: Views
    carried: CarriedState
    text: Reader
    said: Said
    plans: Plans | None
    first_plan: int  # this and the next say how far its plans had got, if it goes on after a pause
    first_call: int
    verdict: Verdict
    faults: int  # how often holdover had failed when it began
    restores: Saved | None
    start: Start | None = None
    steps: "dict[Step, None]" = {}
    model_calls: int = 0
    outcome: Outcome | None = None

    @property
    def recorded(self) -> bool:
        """False for an agent that only fronts a workflow."""
        return bool(self.views.all)

    def record(self, outcome: Outcome, *, drawn: bool) -> RunRecord:
        info, verdict, start = self.info, self.verdict, self.start
        instance, task = info.instance, info.task
        parent = self.parent if self.parent and self.parent.recorded else None
        return RunRecord(
            time=time.time(),
            workflow=instance.name,
            key=privacy.KEY_ID,
            run=info.stamp.run,
            task=task_name(task),
            started=info.stamp.time,
            outcome=outcome,
            start="carried" if verdict.carried else "unchecked" if verdict.unchecked else "clean",
            form=instance.form,
            parent=parent.info.stamp.run if parent else None,
            new_task=not (parent or task.resumed or (info.previous and not info.reused)),
            instance=instance.id,
            reused=info.reused,
            continued=self.carried.continued,
            tenant=task.tenant,
            user=task.user,
            conversation=task.conversation,
            site=info.stamp.site and where(info.stamp.site),
            built=instance.built and where(instance.built),
            fingerprint=start.fingerprint.digest if start else "",
            carried=tuple(verdict.carried),
            permitted=tuple(verdict.permitted),
            allowed=tuple(verdict.allowed.values()),
            shared_executors=tuple(start.shared_executors) if start else (),
            unchecked=tuple(verdict.unchecked),
            model_calls=self.model_calls,
            wasted=verdict.waste,
            replans=self.plans.number - self.first_plan if self.plans else 0,
            replan_calls=tuple(self.plans.calls[self.first_call :]) if self.plans else (),
            graph=instance.draw() if instance.draw and drawn else None,
        )

    def note_reset(self, trigger: Literal["replan", "before-task"], views: Iterable[View], left: list[str]) -> None:
        """A reset has held only if all that it was to clear could be read."""
        paths = [view.path for view in views]
        unchecked = [each for each in self.verdict.unchecked if not each.path or each.path.partition(".")[0] in paths]
        self.verdict.outbox.append(
            ResetRecord(
                time=time.time(),
                workflow=self.info.instance.name,
                key=privacy.KEY_ID,
                run=self.info.stamp.run,
                trigger=trigger,
                held=not left and not unchecked,
                executors=tuple(view.path for view in views if not view.unattended),
                left=tuple(left),
                unchecked=tuple(unchecked),
            )
        )


class Step(Struct, eq=False):
    """One call of a handler."""

    run: Run
    activity: Activity
    views: list[View]
    histories: list[History]  # of all that it could reach when it was called
    entry: Snapshot
    looks_left: int  # between its suspensions
    fingerprint: Fingerprint | None = None
    sessions: Sequence[str] = ()
    changed: dict[str, None] = {}
    running: bool = False

    @property
    def contended(self) -> bool:
        """Whether it is worth a look as it suspends and goes on: another run is at something that it uses."""
        if self.looks_left > 0:
            for history in self.histories:
                shared = len(history.under_way) > 1 or history.last is not self.run.author
                if shared and history.mixed and (history.calm < CALM_LOOKS or self.run.verdict.blocks):
                    return True
        return False

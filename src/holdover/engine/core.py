"""The engine. It owns the lock, the live runs and every table, so that stopping it forgets them."""

import threading
from collections.abc import Iterable
from weakref import WeakKeyDictionary

from holdover import health
from holdover.checks import boundaries, contract_breach
from holdover.checks.carried_state import CarriedState
from holdover.checks.causes import Causes, reused
from holdover.checks.evidence import Evidence, Origin
from holdover.checks.replans import Plans
from holdover.contract.model import Settings
from holdover.engine.policy import Cure, Policy, Verdict, new_verdict
from holdover.engine.runs import Run, Start, Step
from holdover.engine.sharing import Sharing
from holdover.events import Call, Root, RunStarted, StepEntered, StepLeft
from holdover.records import FLOWS, Outcome
from holdover.state import fingerprint
from holdover.state.branches import Branches
from holdover.state.nodes import Lease, Node, Nodes, Pins
from holdover.state.pacing import Round, Tables
from holdover.text import TextIndex
from holdover.trackers.authors import Author, Inspector
from holdover.trackers.checkpoints import Checkpoints
from holdover.trackers.credentials import Credentials
from holdover.trackers.histories import Histories
from holdover.trackers.instances import Instance, Instances
from holdover.trackers.said import Transcripts
from holdover.trackers.service_ids import ServiceIds
from holdover.trackers.views import View, Views, view_of
from holdover.trackers.writes import Activity, Writes, Written

_LOOKS_IN_A_STEP = 24  # suspensions of one handler that are looked at from both sides when runs overlap
_MOST_DRAWN = 10_000


class Engine:
    """Each method that takes an event takes the lock. The others are for those that hold it."""

    def __init__(self, settings: Settings, cure: Cure) -> None:
        self.lock = threading.RLock()
        self.settings = settings
        self.policy = Policy(settings, cure)
        self.label: str | None = None  # put on the runs that start from now on; the pytest plugin names the test
        self.store: Sharing | None = None
        self.live: dict[Run, None] = {}
        self.steps: dict[Step, None] = {}  # those that have outlived their runs
        self.nodes = Nodes(self._forget)
        self.tables, self._branches = Tables(), Branches()
        self.instances = Instances(settings)
        self.inspector = Inspector(TextIndex(), self.tables)
        self.writes = Writes(self.nodes, self.inspector)
        self.checkpoints = Checkpoints()
        self._causes = Causes(self.instances)
        self._paused_plans: WeakKeyDictionary[Instance, Plans] = WeakKeyDictionary()
        self._drawn: set[str] = set()
        self.forget_texts()

    def forget_texts(self) -> None:
        """Forgets whose each text, service id and credential is, but not who wrote what state."""
        with self.lock:
            self.inspector.index = TextIndex(unlimited=self.tables.unlimited)
            self.inspector.index.tables.share = self.store.filed if self.store else None
            self.transcripts, self.service_ids, self.credentials = Transcripts(), ServiceIds(), Credentials()
            self.histories = Histories()
            self.policy.forget_notes()

    def _forget(self, node: Node) -> None:
        self.writes.histories.pop(node, None)
        self._branches.known.pop(node, None)
        self.instances.forget(node)

    def new_run(self, event: RunStarted, pins: Pins, around: Run | None, via: str | None) -> Run:
        """A run that is not live yet, so that whoever must end it holds it before it is."""
        with self.lock:
            call, instance = event.call, self.instances.of(self.nodes.of(event.subject), event)
            saved = self.checkpoints.get(call.checkpoint) if call.checkpoint is not None else None
            earlier = saved.stamp if saved else self.service_ids.issued_to(call.service_id)
            if event.fronts is not None and not earlier:
                inner = self.instances.get(self.nodes.of(event.fronts))
                earlier = inner.last if inner and (call.resumes or inner.restored) else None
            info = self.instances.info(instance, call, around.info.task if around else None, earlier, self.label)
            parent = around if info.nested else None
            author = Author(info.stamp, instance)
            if parent:
                author.given, author.names = parent.author.given, parent.author.names
                author.instance = parent.author.instance if parent.recorded else instance
            goes_on = call.resumes and call.checkpoint is None and not info.reused
            plans = self._paused_plans.get(instance) if goes_on else None
            plans = plans or (None if event.participants is None else Plans(event.participants))
            return Run(
                info,
                parent,
                via,
                author,
                Views(event.roots, author, self.nodes, self._branches, self.writes, Lease(self.nodes, pins)),
                CarriedState(info, author, self.inspector, self._causes, parent.carried if parent else None),
                self.inspector.index.reader(info.stamp, parent.text if parent else None),
                self.transcripts.of(info.task, parent.said if parent else None),
                plans,
                plans.number if plans else 0,
                len(plans.calls) if plans else 0,
                new_verdict(info, around.verdict if around else None),
                health.errors["internal"],
                saved,
            )

    def run_started(self, run: Run, call: Call, *, wait: bool) -> None:
        """With `wait`, its state is only read: a reset or a restore is to come, and then `admit`."""
        with self.lock:
            self.live[run], run.author.live = None, True
            self._receive(run, call)
            if not wait:
                self.admit(run)
                return
            now = Round(self.tables)
            for view in run.views.all:
                run.views.look(view, now)

    def read_on(self, run: Run) -> None:
        """Reads another slice of the large collections that a run has met for the first time."""
        with self.lock:
            now = Round(self.tables, starting=True)
            for view in run.views.all:
                if view.snapshot.unread:
                    run.views.look(view, now)

    def _receive(self, run: Run, call: Call) -> None:
        caller, author = call.caller, run.author
        author.name((caller.tenant, caller.user, caller.conversation, call.session, *call.options))
        if call.options:
            run.text.received(call.options, indexed=False)
        if run.parent is None:
            run.text.received(call.texts)
            run.said.received(call.texts)
            author.give((*call.texts, *call.numbers))
            brought = (*call.options, *filter(None, (caller.tenant, caller.user)), *call.texts)
            self.credentials.brought(run.info.stamp, brought)
        if call.cut:
            self.policy.could_not_check(run.verdict, "long-text")

    def admit(self, run: Run) -> None:
        """Checks the state that a run starts with, and lets it in unless it is blocked."""
        with self.lock:
            now = Round(self.tables, starting=True)
            for view in run.views.all:
                self.check(run, view, run.views.look(view, now), starting=True)
            self.let_in(run)

    def let_in(self, run: Run) -> None:
        info, views = run.info, run.views.all
        sessions, shared, messages = [], [], 0
        for view in views:
            snapshot = view.snapshot
            sessions += snapshot.sessions
            messages += snapshot.messages
            is_executor = info.instance.form == "workflow" and not view.unattended
            if is_executor and self.instances.serves_several(snapshot.places[0].node, info.instance):
                shared.append(view.path)
        whole = fingerprint.combined(tuple([view.fingerprint for view in views]))
        run.start = Start(whole, list(map(self.instances.shown_session, sessions)), messages, shared)
        if info.cut_short:
            self.report(run, self._still_running(run))
        if info.contract and run.recorded:
            self.report(run, contract_breach.at_start(info, info.contract, shared, continued=run.carried.continued))
        if run.verdict.blocked is None:
            run.views.admit()
            info.instance.last, info.instance.outcome, info.instance.restored = info.stamp, None, False

    def note_unchecked(self, run: Run, views: Iterable[View]) -> None:
        for view in views:
            for each in view.unchecked:
                self.policy.could_not_check(run.verdict, each.reason, each.path)
        if health.missing_hooks:
            self.policy.could_not_check(run.verdict, "framework")
        if health.errors["internal"] != run.faults:
            self.policy.could_not_check(run.verdict, "error")

    def stragglers(self, instance: Instance) -> list[Step]:
        """Handlers that have outlived their run on this workflow."""
        with self.lock:
            return [step for step in self.steps if step.running and step.run.info.instance is instance]

    def _still_running(self, run: Run) -> Iterable[Evidence]:
        """Older releases let a failed run's other handlers go on, and what they send lands in the next run."""
        for step in self.stragglers(run.info.instance):
            if step.run.outcome == "failed" and not run.info.task.includes(step.run.info.task):
                executor, origins = step.activity.executor, (Origin(step.run.info.stamp),)
                path, detail = f"{executor}.running_handler", "a handler of the last task is still running"
                yield Evidence(
                    "carried-state", path, reused(run.info.instance), executor, detail, "changed", origins, True
                )

    def check(self, run: Run, view: View, written: list[Written], *, starting: bool = False) -> bool:
        """Looks for other tasks' state among what has just been read. Returns whether there was a leak."""
        return bool(written) and bool(self.report(run, self.inherited(run, view, written, starting=starting)))

    def inherited(self, run: Run, view: View, written: list[Written], *, starting: bool) -> Iterable[Evidence]:
        if self.settings.workflow or self.settings.allow:
            # A nested workflow that has a contract of its own is checked under that, when it runs.
            inner = [(place, self.instances.get(place.node)) for place in view.snapshot.places[1:]]
            governed = tuple(
                f"{place.path}."
                for place, its in inner
                if its and its.form != "agent" and self.settings.contract(its.name)
            )
            written = [
                state
                for state in written
                if not state.path.startswith(governed)
                and not (
                    run.carried.others(state.write) and self.policy.excepts(run.verdict, state.path, id(state.write))
                )
            ]
        if starting and (wiped := run.info.wipes):
            written = [state for state in written if not state.path.startswith(wiped)]
        return run.carried.check(view, written, starting=starting)

    def report(self, run: Run, found: Iterable[Evidence]) -> list[Evidence]:
        """Puts evidence before the policy, and returns that which counts."""
        return self.judge(run.verdict, found)

    def judge(self, verdict: Verdict, found: Iterable[Evidence]) -> list[Evidence]:
        counted = [evidence for evidence in found if self.policy.decide(verdict, evidence)]
        if contract := verdict.info.contract:
            for leak in counted:
                carries = leak.is_carried_state or leak.kind in FLOWS
                if carries and not verdict.info.task.includes(leak.origins[0].stamp.task):
                    self.judge(verdict, contract_breach.carried(contract, leak))
        return counted

    def step_entered(self, run: Run, event: StepEntered) -> Step:
        with self.lock:
            if run.start is None:
                self.admit(run)
            run.info.instance.restored = False
            views, witnessed = [run.views.by_root[id(root)] for root in event.roots], True
            for view in views:
                if run.info.instance.form != "agent" and run.views.is_stale(view):  # an agent has only just started
                    now = Round(self.tables, contended=any(history.is_busy for history in view.histories))
                    self.check(run, view, run.views.look(view, now))
                witnessed = witnessed and view.pauses == run.views.pauses
            first, activity = views[0], Activity(run.author, event.executor, witnessed)
            histories = first.histories if len(views) == 1 else [each for view in views for each in view.histories]
            step = Step(run, activity, views, histories, first.snapshot, _LOOKS_IN_A_STEP)
            if event.fingerprinted:
                step.fingerprint = first.fingerprint
                step.sessions = list(map(self.instances.shown_session, first.snapshot.sessions))
            run.steps[step] = None
            for history in histories:
                history.under_way[activity] = None
            return step

    def step_turned(self, step: Step, *, paused: bool) -> None:
        """Looks just after a handler has suspended, or just before it goes on, so that each write finds its run."""
        with self.lock:
            run, now, leaked = step.run, Round(self.tables, contended=True), False
            for view in step.views:
                written = run.views.look(view, now, step.activity if paused else None, step.changed if paused else None)
                leaked |= not paused and self.check(run, view, written)
            for history in step.histories:
                history.calm = 0 if leaked else history.calm + 1
            step.activity.witnessed = not paused
            step.looks_left -= not paused

    def step_left(self, step: Step, event: StepLeft) -> None:
        with self.lock:
            run, activity, now = step.run, step.activity, Round(self.tables)
            try:
                run.author.lingers |= event.lingers
                if event.also_wrote:
                    self._note_own_write(step, event.also_wrote, now)
                for view in step.views:
                    written = run.views.look(view, now, activity, step.changed, own=event.was_reset)
                    self.check(run, view, written)
                    if event.was_reset:
                        self.check_participant(run, view, written)
            finally:
                self._close(step)
                if run.outcome:  # the handler outlived its run
                    run.views.lease.release()

    def _close(self, step: Step) -> None:
        self.steps.pop(step, None)
        step.run.steps.pop(step, None)
        for history in step.histories:
            history.under_way.pop(step.activity, None)

    def _note_own_write(self, step: Step, root: Root, now: Round) -> None:
        writer = Activity(step.run.author, step.activity.executor, witnessed=True)
        step.run.views.look(view_of(root), now, writer, step.changed)

    def check_participant(self, run: Run, view: View, written: list[Written]) -> None:
        if run.plans:
            left = self.report(run, boundaries.after_replan(run.carried, view, written, run.plans.began))
            run.plans.kept(view.path, [each.path for each in left])

    def record_replan(self, run: Run) -> None:
        """Records how the latest reset went, now that the participants' calls after it have been seen."""
        for participant, left in run.plans.results().items() if run.plans else ():
            views = [view for view in run.views.all if view.path == participant]
            self.note_unchecked(run, views)
            run.note_reset("replan", views, left)

    def run_ended(self, run: Run, outcome: Outcome) -> bool:
        """Returns False if it had ended already."""
        with self.lock:
            if run.outcome is not None:
                return False
            try:
                run.outcome = outcome = "blocked" if run.verdict.blocked and outcome == "failed" else outcome
                self._last_look(run)
                self.note_unchecked(run, run.views.all)
                self.record_replan(run)
                self.policy.close(run.verdict)
                if run.recorded:
                    run.verdict.outbox.append(run.record(outcome, drawn=self._is_drawn(run)))
                run.text.close()
            finally:
                self.live.pop(run, None)
                for step in list(run.steps):
                    self.steps[step] = None
                    if not step.running:  # an interrupt came between entering it and calling its handler
                        self._close(step)
                run.author.live, instance = False, run.info.instance
                if instance.last is run.info.stamp:
                    instance.outcome = outcome
                    if run.plans and outcome == "waiting":
                        self._paused_plans[instance] = run.plans
                run.views.lease.release()
            return True

    @health.guarded  # so that the run is recorded, as unchecked, if this fails
    def _last_look(self, run: Run) -> None:
        if run.info.instance.form != "agent":
            run.views.look_at_exposed(Round(self.tables))
        run.verdict.blocks = False  # there is nothing left to stop
        self.report(run, run.carried.loaded_again())
        if run.text.cut:
            self.policy.could_not_check(run.verdict, "long-text")

    def _is_drawn(self, run: Run) -> bool:
        name = run.info.instance.name
        first = name not in self._drawn and len(self._drawn) < _MOST_DRAWN
        if first:
            self._drawn.add(name)
        return first or bool(run.verdict.findings)

"""The life of a run, from the call that starts it to its record."""

import time
from collections.abc import Callable

from holdover import privacy
from holdover.contract.model import Settings
from holdover.detect import (
    carried_state,
    checkpoints,
    contract_breach,
    duplicate_history,
    failed_reset,
    marks,
    prompt_leak,
    token_growth,
    words,
)
from holdover.detect.findings import task_name, where
from holdover.detect.prompts import ModelCall, Prompt, Reply
from holdover.detect.provenance import Provenance
from holdover.detect.runs import Call, Instance, Plans, Run, RunForm
from holdover.detect.service_carryover import ServiceIds
from holdover.detect.sight import Sight
from holdover.detect.tasks import Stamp, Task, new_id
from holdover.health import guarded
from holdover.records import Outcome, RunRecord, Start
from holdover.state import fingerprint, holders

_MOST_REQUESTS = 1_000


class Watcher:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.label: str | None = None  # put on the runs that start from now on; the pytest plugin names the test
        self.provenance = Provenance()
        self.sight = Sight(self.provenance)
        self.service = ServiceIds()
        self.checkpoints = checkpoints.Checkpoints()
        self._drawn: set[str] = set()

    @guarded
    def forget_texts(self) -> None:
        """Forgets where texts and service ids came from, but not who wrote what state."""
        self.provenance = self.sight.provenance = Provenance()
        self.service = ServiceIds()

    @staticmethod
    def instance(obj: object, form: RunForm, name: Callable[[], str]) -> Instance:
        holder = holders.holder_of(obj)
        if holder.facts is None:
            holder.facts = Instance(new_id(), name(), form, holder.site)
        instance: Instance = holder.facts
        return instance

    @staticmethod
    def last_run_of(obj: object) -> Stamp | None:
        instance = holders.holder_of(obj).facts
        return instance.last if isinstance(instance, Instance) else None

    def scoped(self, call: Call) -> Task:
        """The task of a call, before it is linked to any earlier one."""
        shown = str if self.settings.plain_scope else privacy.digest
        return Task(
            new_id(),
            call.tenant and shown(call.tenant),
            call.conversation and shown(call.conversation),
            call.session and privacy.digest(call.session),
            call.resumes,
            first_turn=call.new_session and not (call.conversation or call.resumes or call.service_id),
        )

    def _task_for(self, instance: Instance, call: Call, parent: Run | None) -> tuple[Task, Stamp | None]:
        """The task of a call, and the run that it resumes, if any."""
        task = self.scoped(call)
        resumed = None
        if call.checkpoint is not None:
            saved = self.checkpoints.get(call.checkpoint)
            resumed, task.past_unknown = saved and saved.stamp, saved is None
        elif call.resumes:
            resumed = next(filter(None, (instance.requests.get(hash(id_)) for id_ in call.answers)), instance.last)
        if parent:
            return task.continuing(parent.task), resumed
        if resumed:
            return task.continuing(resumed.task), resumed
        if call.service_id and (earlier := self.service.task_of(call.service_id)):
            other_conversation = task.conversation and earlier.conversation not in (None, task.conversation)
            return task if other_conversation else task.continuing(earlier), None
        return task, None

    def begin(self, instance: Instance, call: Call, parent: Run | None) -> Run:
        task, resumed = self._task_for(instance, call, parent)
        if parent and task.id != parent.task.id:
            parent = None  # a run for another tenant is a task of its own, wherever it starts
        if resumed and resumed.state == "waiting":
            resumed.state = "ended"
        stamp = Stamp(new_id(), task, time.time(), instance.id, call.site, self.label)
        run = Run(self.settings, instance, stamp, parent, call.pins)
        run.keys.update(filter(None, (call.tenant, call.conversation, call.session)))
        if call.checkpoint is not None:
            run.checkpoint = self.checkpoints.get(call.checkpoint)
        goes_on = run.previous is not None and not run.reused and instance.form != "agent"
        if parent is None:
            run.said = instance.said if goes_on and instance.said else run.said
            for text in call.texts:
                run.said.add(hash(text), None)
                self.provenance.bring(text, stamp, run.own_text)
            for text in call.settings:
                run.own_text.update((hash(text), *words.windows(text)))
        if goes_on and call.resumes and call.checkpoint is None:
            run.plans = instance.plans
        self.sight.live[run] = None
        return run

    def started(self, run: Run) -> None:
        """Checks the state that a run starts with, which has just been looked at."""
        instance = run.instance
        for view in run.views.values():
            snapshot = view.snapshot
            self.sight.settle(run, view, starting=True)
            run.messages += snapshot.messages
            run.sessions += snapshot.sessions
            if snapshot.unchecked:
                run.start_unchecked = True
            view.fingerprint = fingerprint.of_snapshot(snapshot)
            if instance.form == "workflow" and not view.unattended:
                # An executor's holder remembers the first workflow that it served, until there is a second.
                holder = snapshot.places[0].holder
                if holder.facts is None:
                    holder.facts = instance.id
                elif holder.facts != instance.id:
                    holder.facts = "several"
                    run.shared_executors.append(view.path)
        run.fingerprint = fingerprint.combined(tuple([view.fingerprint for view in run.views.values()]))
        if run.previous and run.previous.failed:
            carried_state.check_stragglers(run, self.sight.stragglers(instance))
        contract_breach.at_start(run)
        if run.blocked is None:
            instance.last = run.stamp

    def restored(self, run: Run) -> None:
        """What a restore changed is the checkpoint's; what it left is checked against the checkpoint."""
        saved, now = run.checkpoint, next(marks.clock)
        writer = marks.Writer(saved.stamp if saved else run.stamp, None, run.keys)
        for view in run.views.values():
            self.sight.look(run, view, None, writer)
            if view.unattended:  # the restore rewrote all of this, even where the new equals the old
                marks.hand_over(view, writer.stamp)
            if saved:
                checkpoints.check(run, view, saved, now)

    @staticmethod
    def requested(run: Run, request_id: str) -> None:
        requests = run.instance.requests
        if len(requests) >= _MOST_REQUESTS:
            del requests[next(iter(requests))]
        requests[hash(request_id)] = run.stamp

    def end(self, run: Run, outcome: Outcome) -> None:
        run.outcome = outcome
        try:
            self.sight.close(run)
            failed_reset.settle(run)
            if run.recorded:
                run.outbox.append(self._record(run, outcome))
        finally:
            self.sight.live.pop(run, None)
            run.stamp.state = "waiting" if outcome == "waiting" else "ended"
            run.stamp.failed = outcome == "failed"
            run.stamp.cut_short = outcome in ("failed", "dropped", "cancelled")
            if run.instance.last is run.stamp and (outcome == "waiting" or run.task.has_past):
                run.instance.said, run.instance.plans = run.said, run.plans
            run.lease.release()

    def _record(self, run: Run, outcome: Outcome) -> RunRecord:
        instance, stamp = run.instance, run.stamp
        start: Start = "unchecked" if run.start_unchecked or not run.views else "clean"
        undrawn = instance.name not in self._drawn and len(self._drawn) < 10_000
        if undrawn:
            self._drawn.add(instance.name)
        parent = run.parent if run.parent and run.parent.recorded else None
        return RunRecord(
            time=time.time(),
            workflow=instance.name,
            run=stamp.run,
            task=task_name(stamp),
            started=stamp.time,
            outcome=outcome,
            start="carried" if run.carried else start,
            form=instance.form,
            parent=parent.stamp.run if parent else None,
            new_task=not (parent or run.task.resumed or (run.previous and not run.reused)),
            instance=instance.id,
            reused=run.reused,
            continued=run.continued,
            tenant=run.task.tenant,
            conversation=run.task.conversation,
            site=stamp.site and where(stamp.site),
            built=instance.built and where(instance.built),
            fingerprint=run.fingerprint.digest if run.fingerprint else "",
            carried=tuple(run.carried),
            permitted=tuple(run.permitted),
            allowed=tuple(run.allowed),
            shared_executors=tuple(run.shared_executors),
            model_calls=run.model_calls,
            replan_calls=tuple(run.replan_calls),
            graph=instance.draw() if instance.draw and (undrawn or run.findings) else None,
        )

    def model_call(self, run: Run, executor: str, prompt: Prompt) -> ModelCall:
        call = ModelCall(run, executor, sum(map(len, prompt.texts)), prompt.last_key)
        each: Run | None = run
        while each is not None:
            each.model_calls += 1
            if each.plans and call.planner is None:
                call.planner, call.participant = each, executor
            executor, each = each.via or executor, each.parent
        exchanges = self.service.check(call, prompt.service_id) if prompt.service_id else ()
        prompt_leak.check(call, prompt, self.provenance)
        duplicate_history.check(call, prompt, exchanges)
        if plans := _plans(call):
            token_growth.note_prompt(call, prompt, plans)
            failed_reset.check_prompt(call, prompt, plans)
        return call

    def model_reply(self, call: ModelCall, reply: Reply) -> None:
        for text in reply.texts:
            call.run.said.add(hash(text), call.executor)
        prompt_leak.note_reply(call, reply, self.provenance)
        if reply.service_id or call.service_key is not None:
            self.service.note_reply(call, reply)
        if plans := _plans(call):
            failed_reset.note_reply(call, reply, plans)
            token_growth.check(call, reply, plans)


def _plans(call: ModelCall) -> Plans | None:
    return call.planner.plans if call.planner else None

"""Workflows and agents between their runs, and which task each new run belongs to."""

import time
import weakref
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from holdover import health, privacy
from holdover.contract.model import Contract, Settings
from holdover.events import Call, Caller, RunForm, RunStarted
from holdover.owners import Site, Stamp, Task, new_id
from holdover.recent import Recent
from holdover.records import Graph, Outcome
from holdover.state.nodes import Node

_MOST_REQUESTS = 1_000
_MOST_SESSIONS = 5_000
_SEVERAL = "several"
_MANY_RUNS = 100
_NAMELESS = f"""none of the first {_MANY_RUNS} runs named a tenant or a user, so findings cannot say whose data went\
 to whom. Where a request is handled, write:
    import holdover
    with holdover.scope(tenant=tenant_id, user=user_id, conversation=conversation_id):
        result = await agent.run(...)"""


class Instance(Struct, eq=False, weakref=True):
    """A workflow or agent object."""

    id: str
    name: str
    form: RunForm
    built: Site | None
    ref: weakref.ref[object] | None
    draw: Callable[[], Graph | None] | None
    last: Stamp | None = None  # the latest run that was let in
    outcome: Outcome | None = None  # of that run
    requests: dict[int, Stamp] = {}
    restored: bool = False  # that run restored a checkpoint and called no handler

    @property
    def waits_for(self) -> Stamp | None:
        """The run that has asked a question, for as long as it can still be answered."""
        return self.last if self.outcome == "waiting" and self.ref and self.ref() is not None else None


class RunInfo(Struct, frozen=True):
    """What is settled about a run when it starts."""

    stamp: Stamp
    task: Task
    instance: Instance
    contract: Contract | None
    previous: Stamp | None  # the instance's last run
    reused: bool  # that run was another task's
    cut_short: bool  # that run failed or was given up, so its handlers may still be going
    nested: bool
    host: str | None = None
    wipes: str | None = None
    bare: bool = False


class Instances:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._shown = str if settings.plain_scope else privacy.digest
        self._instances: dict[Node, Instance] = {}
        self._served: dict[Node, str] = {}  # for each executor, the workflow instance
        self._sessions: Recent[int, bool] = Recent(_MOST_SESSIONS)  # those with generated ids: is it unused?
        self._nameless: int | None = 0  # runs so far, until one names its caller
        self.get = self._instances.get

    def forget(self, node: Node) -> None:
        self._instances.pop(node, None)
        self._served.pop(node, None)

    def of(self, node: Node, event: RunStarted) -> Instance:
        instance = self._instances.get(node)
        if instance is None:
            instance = Instance(new_id(), event.name(), event.form, node.site, node.ref, event.draw)
            self._instances[node] = instance
        return instance

    def serves_several(self, executor: Node, instance: Instance) -> bool:
        if self._served.setdefault(executor, instance.id) == instance.id:
            return False
        self._served[executor] = _SEVERAL
        return True

    def session_made(self, session: str) -> None:
        self._sessions.put(hash(session), True)

    def is_generated(self, session: str) -> bool:
        return self._sessions.get(hash(session)) is not None

    def shown_session(self, session: str) -> str:
        """Only an id that the framework made up is sure to say nothing: a hash of an address looks the same."""
        return session if self.is_generated(session) else privacy.digest(session)

    @staticmethod
    def requested(info: RunInfo, request: str) -> None:
        requests = info.instance.requests
        if len(requests) >= _MOST_REQUESTS:
            del requests[next(iter(requests))]
        requests[hash(request)] = info.stamp

    def named(self, caller: Caller, session: str | None = None) -> Task:
        """A new task with these names."""
        shown = self._shown
        return Task(
            new_id(),
            caller.tenant and shown(caller.tenant),
            caller.user and shown(caller.user),
            caller.conversation and shown(caller.conversation),
            session and privacy.digest(session),
            unverified=caller.unverified,
            tenant_assumed=caller.tenant_assumed,
            principal=caller.principal and privacy.digest(caller.principal),
        )

    def _count_nameless(self, count: int, caller: Caller) -> None:
        named = caller.tenant or caller.user or caller.single_user
        self._nameless = None if named or count == _MANY_RUNS else count
        if count == _MANY_RUNS and not named:
            health.warn_once(_NAMELESS)

    def info(
        self, instance: Instance, call: Call, parent: Task | None, earlier: Stamp | None, label: str | None
    ) -> RunInfo:
        """`earlier` is the run that saved the checkpoint, or got the service's id, that the call hands back."""
        if self._nameless is not None and parent is None and label is None:
            self._count_nameless(self._nameless + 1, call.caller)
        contract = self._settings.contract(instance.name)
        enforced = contract is not None and (contract.reset == "before-task" or contract.on_leak == "block")
        unused = call.session is not None and self._sessions.get(hash(call.session)) is True
        if unused:
            self._sessions.put(hash(call.session), False)
        task = replace(
            self.named(call.caller, call.session),
            enforced=enforced or (parent is not None and parent.enforced),
            resumed=call.resumes,
            loose=call.bare and call.caller.conversation is None,
            past_unknown=call.checkpoint is not None and earlier is None,
            first_turn=unused and not (call.caller.conversation or call.resumes or call.service_id),
        )
        if call.resumes and call.checkpoint is None and earlier is None:
            earlier = next(filter(None, (instance.requests.get(hash(each)) for each in call.answers)), instance.last)
        elif instance.restored and call.checkpoint is None:  # as hosts begin the next turn of a conversation
            earlier = earlier or instance.last
        nested = parent is not None and not names_another(task, parent)
        if parent:
            task = _continuing(task, parent) if nested else _within(task, parent)
        elif earlier and not task.apart(earlier.task):
            other_conversation = task.conversation and earlier.task.conversation not in (None, task.conversation)
            task = task if other_conversation and not call.resumes else _continuing(task, earlier.task)
        previous = instance.last
        return RunInfo(
            Stamp(new_id(), task, time.time(), instance.id, call.site or instance.built, label),
            task,
            instance,
            contract,
            previous,
            previous is not None and not task.includes(previous.task),
            instance.outcome in ("failed", "dropped", "cancelled"),
            nested,
            call.caller.host,
            call.wipes,
            call.bare,
        )


def names_another(task: Task, parent: Task) -> bool:
    """Whether a run names a tenant or a user that the run around it does not."""
    return task.tenant not in (None, parent.tenant) or task.user not in (None, parent.user)


def _within(task: Task, parent: Task) -> Task:
    inherits = task.tenant is None
    named = parent if inherits else task
    return replace(task, within=parent.id, tenant=named.tenant, tenant_assumed=named.tenant_assumed)


def _continuing(task: Task, earlier: Task) -> Task:
    names = ("tenant", "user", "conversation")
    return replace(
        earlier,
        tenant=task.tenant or earlier.tenant,
        user=task.user or earlier.user,
        conversation=task.conversation or earlier.conversation,
        session=task.session or earlier.session,
        unverified=tuple(name for name in names if name in (task if getattr(task, name) else earlier).unverified),
        tenant_assumed=(task if task.tenant else earlier).tenant_assumed,
        principal=task.principal or earlier.principal,
        enforced=task.enforced,
        resumed=task.resumed or earlier.resumed,
        past_unknown=task.past_unknown or earlier.past_unknown,
        first_turn=earlier.first_turn and not (task.resumed or task.session),
    )

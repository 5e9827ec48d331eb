"""What the journals say of each workflow, summed up in bounded space."""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Generic, TypeVar

from holdover.contract.model import Allow, Contract, Settings
from holdover.contract.results import Existence, Tasks
from holdover.records import Answer, Finding, Record, ResetRecord, RunRecord, ServiceObject, Start

V = TypeVar("V")

_REMEMBERED = 100_000
_MOST_NAMES = 200
_MOST_WORKFLOWS = 10_000
_OTHER_WORKFLOWS = "(other workflows)"
_BADNESS: dict[Start, int] = {"clean": 0, "unchecked": 1, "carried": 2}


@dataclass(slots=True)
class Cases:
    """How often something happened, in which run it happened first, and to which paths or executors."""

    count: int = 0
    first_run: str = ""
    names: dict[str, None] = field(default_factory=dict)

    def add(self, run: str, *names: str) -> None:
        self.count += 1
        self.first_run = self.first_run or run
        if names and len(self.names) < _MOST_NAMES:
            self.names.update(dict.fromkeys(names))


@dataclass(slots=True)
class Tally:
    """One workflow. What an exception covers is left out of every count of cases."""

    runs: int = 0
    findings: int = 0
    starts: Counter[Start] = field(default_factory=Counter)
    reused: Cases = field(default_factory=Cases)
    changed_tenant: Cases = field(default_factory=Cases)  # reused, and not known to be within one tenant
    reused_unclean: Cases = field(default_factory=Cases)
    unlisted_executors: Cases = field(default_factory=Cases)
    carried: Cases = field(default_factory=Cases)
    permitted: Cases = field(default_factory=Cases)
    continued: Cases = field(default_factory=Cases)
    leaks: Cases = field(default_factory=Cases)
    resets: int = 0
    failed_resets: Cases = field(default_factory=Cases)
    discarded_requests: int = 0
    service_objects: int = 0
    expired: Counter[Existence] = field(default_factory=Counter)
    breaches: dict[Answer, Cases] = field(default_factory=dict)
    superseded: Counter[Answer] = field(default_factory=Counter)

    @property
    def tasks(self) -> Tasks:
        return Tasks(self.starts.total(), self.starts["clean"], self.starts["carried"], self.starts["unchecked"])


class _Recent(Generic[V]):
    """Remembers at least the last `_REMEMBERED` keys, and at most twice as many."""

    def __init__(self) -> None:
        self._new: dict[int, V] = {}
        self._old: dict[int, V] = {}

    def get(self, key: int) -> V | None:
        return self._new.get(key) or self._old.get(key)

    def put(self, key: int, value: V) -> None:
        if len(self._new) >= _REMEMBERED:
            self._old, self._new = self._new, {}
        self._new[key] = value


class Tallies:
    """Sums up records under today's contract, whichever was in force when they were written."""

    def __init__(self, settings: Settings) -> None:
        self.by_workflow: dict[str, Tally] = {}
        self.hits: Counter[int] = Counter()  # by the id() of the exception: two may be written alike
        self._settings = settings
        self._allowance = lru_cache(maxsize=4096)(settings.allowance)
        self._records = _Recent[bool]()
        self._tasks = _Recent[Start]()
        self._tenants = _Recent[int]()  # of each instance's last run
        self._excepted = _Recent[bool]()  # the run and cause of each finding that an exception now covers

    def add(self, record: Record) -> bool:
        """False for a record already counted, as when it is in both the journal and an evidence file."""
        identity = hash((record.workflow, record.id) if isinstance(record, ServiceObject) else record)
        if self._records.get(identity):
            return False
        self._records.put(identity, True)
        tally = self.by_workflow.get(record.workflow) or self._open(record.workflow)
        if isinstance(record, RunRecord):
            self._add_run(tally, record)
        elif isinstance(record, Finding):
            self._add_finding(tally, record)
        elif isinstance(record, ResetRecord):
            self._add_reset(tally, record)
        else:
            tally.service_objects += 1
        return True

    def _open(self, workflow: str) -> Tally:
        if len(self.by_workflow) >= _MOST_WORKFLOWS and workflow not in self._settings.workflow:
            workflow = _OTHER_WORKFLOWS
        return self.by_workflow.setdefault(workflow, Tally())

    def _contract(self, workflow: str) -> Contract:
        return self._settings.workflow.get(workflow) or Contract()

    def _add_run(self, tally: Tally, run: RunRecord) -> None:
        tally.runs += 1
        task = hash((run.workflow, run.task))
        before = self._tasks.get(task)
        if before is None or _BADNESS[run.start] > _BADNESS[before]:
            self._tasks.put(task, run.start)
            tally.starts[run.start] += 1
            if before:
                tally.starts[before] -= 1
        instance, tenant = hash(run.instance), hash(run.tenant)
        if run.reused:
            tally.reused.add(run.run)
            if run.tenant is None or self._tenants.get(instance) not in (None, tenant):
                tally.changed_tenant.add(run.run)
        if run.tenant is not None:
            self._tenants.put(instance, tenant)
        if run.continued:
            tally.continued.add(run.run)
        if run.shared_executors:
            listed = self._contract(run.workflow).shared_executors or ()
            if unlisted := [name for name in run.shared_executors if name not in listed]:
                tally.unlisted_executors.add(run.run, *unlisted)
        for glob in run.allowed:
            if entry := self._entry(run.workflow, glob):
                self.hits[id(entry)] += 1
            else:  # the exception has been withdrawn since
                tally.carried.add(run.run, glob)
        if run.permitted and (paths := self._not_excepted(run.workflow, run.permitted)):
            tally.permitted.add(run.run, *paths)
        if run.carried and (paths := self._not_excepted(run.workflow, run.carried)):
            tally.carried.add(run.run, *paths)
            if run.reused:
                tally.reused_unclean.add(run.run, *paths)

    def _entry(self, workflow: str, glob: str) -> Allow | None:
        """Today's exception for a hit on `glob`: the same one, or else a wider one."""
        entries = (*self._contract(workflow).allow, *self._settings.allow)
        return next((entry for entry in entries if entry.path == glob), None) or self._allowance(workflow, glob)

    def _not_excepted(self, workflow: str, paths: tuple[str, ...]) -> list[str]:
        left = []
        for path in paths:
            if entry := self._allowance(workflow, path):
                self.hits[id(entry)] += 1
            else:
                left.append(path)
        return left

    def _add_finding(self, tally: Tally, finding: Finding) -> None:
        tally.findings += 1
        run = finding.inherited.run
        if finding.kind == "contract-breach" and finding.answer:
            if self._is_superseded(finding):
                tally.superseded[finding.answer] += 1
            else:
                tally.breaches.setdefault(finding.answer, Cases()).add(run, finding.path)
            return
        at_the_model = finding.kind in ("prompt-leak", "service-carryover")
        if at_the_model and finding.severity == "critical":  # no exception covers this
            tally.leaks.add(run, finding.path)
        elif self._allowance(finding.workflow, finding.path):
            self._excepted.put(hash((run, finding.cause_id)), True)
        elif finding.kind == "carried-state" or (
            at_the_model and self._contract(finding.workflow).carries_forward != "tenant"
        ):
            tally.leaks.add(run, finding.path)

    def _is_superseded(self, breach: Finding) -> bool:
        """Whether the contract has been changed since, so that what happened is within it."""
        contract = self._contract(breach.workflow)
        match breach.answer:
            case "creation":
                return contract.creation == "shared"
            case "shared_executors":
                return breach.executor in (contract.shared_executors or ())
            case "carries_forward" if breach.written:  # it follows the finding that names the path
                return bool(self._excepted.get(hash((breach.inherited.run, breach.cause_id))))
            case "carries_forward":  # an earlier turn of the same conversation
                return contract.carries_forward != "nothing"
            case "reset":  # only "new-instance" is ever reported as breached
                return contract.reset in ("before-task", "new-session")
            case "retention":
                return bool(contract.retention and contract.retention.owner.strip())
        return breach.answer == "review"  # dates are judged against today

    def _add_reset(self, tally: Tally, reset: ResetRecord) -> None:
        if reset.trigger != "before-task":
            return
        tally.resets += 1
        tally.discarded_requests += reset.discarded_requests
        if not reset.held:
            left = [path for path in reset.left if not self._allowance(reset.workflow, path)]
            if left or not reset.left:
                tally.failed_resets.add(reset.run, *left)

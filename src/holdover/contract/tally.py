"""What the journals say of each workflow, summed up in bounded space."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from holdover.contract.exceptions import Exceptions
from holdover.contract.model import Contract, Settings
from holdover.contract.recent import Recent, Seen
from holdover.contract.results import Existence, Tasks
from holdover.records import FLOWS, Answer, Finding, Record, ResetRecord, RunRecord, ServiceObject, Start, Unchecked

MOST_NAMES = 200
MOST_WORKFLOWS = 10_000
_OTHER_WORKFLOWS = "(other workflows)"
_BADNESS: dict[Start, int] = {"clean": 0, "unchecked": 1, "carried": 2}


def count_skipped(counts: Counter[Unchecked], skipped: Iterable[Unchecked]) -> None:
    """Past the most paths that are named, only the reason is kept."""
    for each in skipped:
        counts[each if each in counts or len(counts) < MOST_NAMES else Unchecked(each.reason)] += 1


@dataclass(slots=True)
class Cases:
    """How often something happened, in which run it happened first, and to which paths or executors."""

    count: int = 0
    first_run: str = ""
    names: dict[str, None] = field(default_factory=dict)

    def add(self, run: str, *names: str) -> None:
        self.count += 1
        self.first_run = self.first_run or run
        if names and len(self.names) < MOST_NAMES:
            self.names.update(dict.fromkeys(names))


@dataclass(slots=True)
class Tally:
    """One workflow. What an exception covers is left out of every count."""

    runs: int = 0
    findings: int = 0
    notes: int = 0
    waited: bool = False
    remembers_users: bool = False  # a task met what an earlier task of its own user left
    starts: Counter[Start] = field(default_factory=Counter)
    skipped: Counter[Unchecked] = field(default_factory=Counter)
    reused: Cases = field(default_factory=Cases)
    changed_tenant: Cases = field(default_factory=Cases)  # reused, and not known to be within one tenant
    changed_user: Cases = field(default_factory=Cases)
    reused_unclean: Cases = field(default_factory=Cases)
    unlisted_executors: Cases = field(default_factory=Cases)
    carried: Cases = field(default_factory=Cases)
    permitted: Cases = field(default_factory=Cases)
    permitted_by_tenant: Cases = field(default_factory=Cases)  # in runs that name no user
    continued: Cases = field(default_factory=Cases)
    leaks: Cases = field(default_factory=Cases)
    resets: int = 0
    failed_resets: Cases = field(default_factory=Cases)
    unproven_resets: int = 0
    discarded_requests: int = 0
    service_objects: int = 0
    expired: Counter[Existence] = field(default_factory=Counter)
    breaches: dict[Answer, Cases] = field(default_factory=dict)
    superseded: Counter[Answer] = field(default_factory=Counter)

    @property
    def tasks(self) -> Tasks:
        return Tasks(self.starts.total(), self.starts["clean"], self.starts["carried"], self.starts["unchecked"])


class Tallies:
    """Sums up records under today's contract, whichever was in force when they were written."""

    def __init__(self, settings: Settings) -> None:
        self.by_workflow: dict[str, Tally] = {}
        self.hits: Counter[int] = Counter()  # by the id() of the exception: two may be written alike
        self._settings = settings
        self._exceptions = Exceptions(settings)
        self._objects = Seen()
        self._tasks = Recent[Start]()
        self._one_for_each_owner = {
            name for name, contract in settings.workflow.items() if contract.carries_forward in ("user", "tenant")
        }
        self._tenants = Recent[int]()  # of each instance's last run
        self._users = Recent[int]()

    def add(self, written: Record) -> bool:
        """False for a service-side object that is counted already, as when two processes saw it."""
        if isinstance(written, ServiceObject) and not self._objects.is_new(hash((written.workflow, written.id))):
            return False
        tally = self.by_workflow.get(written.workflow) or self._open(written.workflow)
        record = self._exceptions.applied(written)
        if isinstance(record, RunRecord):
            self._add_run(tally, record)
        elif isinstance(record, ResetRecord):
            self._add_reset(tally, record)
        elif isinstance(record, ServiceObject):
            tally.service_objects += 1
        elif isinstance(record, Finding):
            self._add_finding(tally, record)
        elif isinstance(written, Finding) and written.answer:
            tally.superseded[written.answer] += 1
        return True

    def _open(self, workflow: str) -> Tally:
        if len(self.by_workflow) >= MOST_WORKFLOWS and workflow not in self._settings.workflow:
            workflow = _OTHER_WORKFLOWS
        return self.by_workflow.setdefault(workflow, Tally())

    def _contract(self, workflow: str) -> Contract:
        return self._settings.contract(workflow) or Contract()

    def _add_run(self, tally: Tally, run: RunRecord) -> None:
        tally.runs += 1
        tally.waited |= run.outcome == "waiting"
        self._add_start(tally, run)
        if run.reused:
            tally.reused.add(run.run)
        if run.workflow in self._one_for_each_owner:
            self._add_owner(tally, run)
        if run.unchecked:
            count_skipped(tally.skipped, run.unchecked)
        if run.continued:
            tally.continued.add(run.run)
        if run.shared_executors:
            listed = self._contract(run.workflow).shared_executors or ()
            if unlisted := [name for name in run.shared_executors if name not in listed]:
                tally.unlisted_executors.add(run.run, *unlisted)
        for glob in run.allowed:
            self.hits[id(self._exceptions.entry(run.workflow, glob))] += 1
        if run.permitted:
            tally.permitted.add(run.run, *run.permitted)
            if run.user is None:
                tally.permitted_by_tenant.add(run.run, *run.permitted)
        if run.carried:
            tally.carried.add(run.run, *run.carried)
            if run.reused:
                tally.reused_unclean.add(run.run, *run.carried)

    def _add_start(self, tally: Tally, run: RunRecord) -> None:
        task = hash((run.workflow, run.task))
        before = self._tasks.get(task)
        if before is None or _BADNESS[run.start] > _BADNESS[before]:
            self._tasks.put(task, run.start)
            tally.starts[run.start] += 1
            if before:
                tally.starts[before] -= 1

    def _add_owner(self, tally: Tally, run: RunRecord) -> None:
        instance, tenant = hash(run.instance), hash(run.tenant)
        user = run.user and hash((run.tenant, run.user))
        if run.reused:
            if run.tenant is None or self._tenants.get(instance) not in (None, tenant):
                tally.changed_tenant.add(run.run)
            if not user or self._users.get(instance) not in (None, user):
                tally.changed_user.add(run.run)
        if run.tenant is not None:
            self._tenants.put(instance, tenant)
        if user:
            self._users.put(instance, user)

    def _add_finding(self, tally: Tally, finding: Finding) -> None:
        if finding.severity == "note":
            tally.notes += 1
            tally.remembers_users |= finding.lowered == "same-user"
            return
        tally.findings += 1
        run = finding.inherited.run
        if finding.kind == "contract-breach" and finding.answer:
            if self._is_superseded(finding):
                tally.superseded[finding.answer] += 1
            else:
                tally.breaches.setdefault(finding.answer, Cases()).add(run, finding.path)
        elif finding.kind == "carried-state" or (
            finding.kind in FLOWS
            and (finding.severity == "critical" or self._contract(finding.workflow).carries_forward != "tenant")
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
            case "carries_forward":  # with no writer, it was an earlier turn of the same conversation
                return not breach.written and contract.carries_forward != "nothing"
            case "reset":  # only "new-instance" is ever reported as breached
                return contract.reset in ("before-task", "new-session")
            case "retention":
                return bool(contract.retention and contract.retention.owner.strip())
        return breach.answer == "review"  # dates are judged against today

    def _add_reset(self, tally: Tally, reset: ResetRecord) -> None:
        if reset.unchecked:
            count_skipped(tally.skipped, reset.unchecked)
        if reset.trigger != "before-task":
            return
        tally.resets += 1
        tally.discarded_requests += reset.discarded_requests
        if reset.unchecked and not reset.left:
            tally.unproven_resets += 1
        elif not reset.held:
            tally.failed_resets.add(reset.run, *reset.left)

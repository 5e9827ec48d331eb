"""The one place that decides: severity, then exceptions, then blocking, and last whether it is news."""

import time
from collections.abc import Callable, Hashable

from msgspec import Struct
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from holdover import privacy
from holdover.checks.evidence import Cause, Evidence, Origin
from holdover.contract.model import Contract, Settings
from holdover.engine.sides import side, where
from holdover.owners import Task
from holdover.recent import Recent
from holdover.records import FLOWS, Finding, Kind, Lowered, Reason, Record, Severity, Unchecked, Waste
from holdover.state.source import shown_line
from holdover.trackers.instances import RunInfo

Cure = Callable[[Cause, Evidence, RunInfo], tuple[str, str]]  # the words for a cause, and for its fix

_BLOCKING = ("carried-state", "failed-reset", *FLOWS)
_ABOUT_COST = ("duplicate-history", "token-growth", "failed-reset")
_RANKS: dict[Severity, int] = {"note": 0, "warning": 1, "critical": 2}
_MOST_LISTED = 64
_MOST_REMEMBERED = 1_000
_NOTE_SECONDS = 3_600


class Verdict(Struct, eq=False):
    """What has been decided about one run."""

    info: RunInfo
    carries: str | None  # what its contract, or that of the run around it, lets carry forward
    blocks: bool
    reported: dict[Hashable, None] = {}  # this and the next are shared with nested runs
    findings: list[Finding] = []  # without the notes
    outbox: list[Record] = []
    held: dict[Hashable, Finding] = {}  # about cost, and waiting for the whole run's figures
    blocked: Finding | None = None
    carried: dict[str, str | None] = {}  # path: executor
    permitted: dict[str, None] = {}
    allowed: dict[str, str] = {}  # path: the exception's glob
    unchecked: dict[Unchecked, None] = {}
    wasted: dict[tuple[Kind, str], int] = {}

    @property
    def waste(self) -> tuple[Waste, ...]:
        return tuple([Waste(kind, cause, tokens) for (kind, cause), tokens in self.wasted.items()])

    def permits(self, other: Task) -> bool:
        """Whether the contract lets this run have what is another task's."""
        task = self.info.task
        return (self.carries == "tenant" and task.shares("tenant", other)) or (
            self.carries == "user" and task.same_user(other)
        )


def new_verdict(info: RunInfo, around: Verdict | None) -> Verdict:
    contract = info.contract or Contract()
    carries = contract.carries_forward if info.contract or around is None else around.carries
    verdict = Verdict(info, carries, contract.on_leak == "block" or (around is not None and around.blocks))
    if around and info.nested:
        verdict.reported, verdict.findings = around.reported, around.findings
    return verdict


def severity_of(evidence: Evidence, task: Task, other: Task | None) -> tuple[Severity, Lowered | None]:
    if evidence.grade is None or other is None:
        return ("critical" if other and task.crosses(other) else "warning"), None
    if evidence.lowered:
        return "note", evidence.lowered
    if task.same_user(other) and not evidence.private:
        return "note", "same-user"
    if evidence.grade == "flowed":
        return ("warning" if task.same_tenant(other) and not task.crosses(other) else "critical"), None
    if evidence.grade == "kept":
        return ("critical" if evidence.private and task.crosses(other) else "warning"), None
    return ("warning" if evidence.private else "note"), None


class Policy:
    def __init__(self, settings: Settings, cure: Cure) -> None:
        self._settings, self._cure = settings, cure
        self.forget_notes()

    def forget_notes(self) -> None:
        self._noted: Recent[Hashable, float] = Recent(10 * _MOST_REMEMBERED)  # when each is news again

    def excepts(self, verdict: Verdict, path: str, subject: int | None = None) -> bool:
        """State that an exception covers by one path is covered by every other, in nested runs too."""
        allowance = self._settings.allowance(verdict.info.instance.name, path)
        if allowance and len(verdict.allowed) < _MOST_LISTED:
            verdict.allowed[path] = allowance.path
            verdict.reported["excepted", subject] = None
        return allowance is not None or (subject is not None and ("excepted", subject) in verdict.reported)

    def could_not_check(self, verdict: Verdict, reason: Reason, path: str = "") -> None:
        waived = path and reason != "framework" and self.excepts(verdict, path)
        if not waived and len(verdict.unchecked) < _MOST_LISTED:
            verdict.unchecked[Unchecked(reason, path)] = None

    def decide(self, verdict: Verdict, evidence: Evidence, *, refuse: bool = False) -> bool:
        """Returns whether it counts as a leak. With `refuse` the run is stopped whatever the contract says."""
        task = verdict.info.task
        origins = [
            each
            for each in evidence.origins
            if evidence.answer == "creation" or not verdict.permits(each.stamp.task) or task.includes(each.stamp.task)
        ]
        if evidence.origins and not origins:
            if evidence.kind == "carried-state":
                verdict.permitted[evidence.path] = None
            return False
        graded = [(severity_of(evidence, task, each.stamp.task), each) for each in reversed(origins)]
        graded.sort(key=lambda pair: (_RANKS[pair[0][0]], task.other_tenant(pair[1].stamp.task), pair[1].stamp.time))
        severity, lowered = graded[-1][0] if graded else severity_of(evidence, task, None)
        origins = [origin for (its, _), origin in reversed(graded) if its != "note" or severity == "note"]

        beyond_exceptions = refuse or evidence.answer or (severity == "critical" and evidence.grade == "flowed")
        if not beyond_exceptions and self.excepts(verdict, evidence.path):
            return False
        if severity == "note":
            key = (verdict.info.instance.name, evidence.kind, evidence.path, evidence.grade, lowered)
            if (now := time.monotonic()) >= (self._noted.get(key) or now):
                self._noted.put(key, now + _NOTE_SECONDS)
                verdict.outbox.append(self._finding(verdict, evidence, severity, origins, lowered))
            return False

        finding = self._finding(verdict, evidence, severity, origins, None)
        if refuse or (verdict.blocks and evidence.kind in _BLOCKING):
            finding = replace(finding, blocked=True)
            verdict.blocked = verdict.blocked or finding
        if evidence.is_carried_state:
            verdict.carried[evidence.path] = evidence.executor
        if evidence.tokens and not finding.blocked:
            waste = (evidence.kind, finding.cause_id)
            verdict.wasted[waste] = verdict.wasted.get(waste, 0) + evidence.tokens
        self._report(verdict, finding, evidence, origins)
        return True

    @staticmethod
    def _report(verdict: Verdict, finding: Finding, evidence: Evidence, origins: list[Origin]) -> None:
        """Once for each path; for data that flowed, again when it is another owner's."""
        subject = (evidence.subject or (finding.kind, finding.path), finding.severity, finding.blocked)
        keys = [(subject, each.stamp.task.id) for each in origins] if finding.evidence == "flowed" else [subject]
        if held := verdict.held.get(subject):
            tokens = held.wasted_tokens + finding.wasted_tokens
            verdict.held[subject] = replace(
                held, detail=finding.detail, wasted_tokens=tokens, estimated=finding.estimated
            )
        elif not all(map(verdict.reported.__contains__, keys)):
            if len(verdict.reported) >= _MOST_REMEMBERED:
                verdict.reported.clear()
            verdict.reported.update(dict.fromkeys(keys))
            waits = finding.kind in _ABOUT_COST and not evidence.is_carried_state and not finding.blocked
            if waits and len(verdict.held) < _MOST_LISTED:
                verdict.held[subject] = finding
            else:
                _send(verdict, finding)

    @staticmethod
    def close(verdict: Verdict) -> None:
        for finding in verdict.held.values():
            _send(verdict, finding)
        verdict.held.clear()

    def _finding(
        self, verdict: Verdict, evidence: Evidence, severity: Severity, origins: list[Origin], lowered: Lowered | None
    ) -> Finding:
        info = verdict.info
        cause = replace(evidence.cause, site=evidence.cause.site or info.instance.built)
        key = (cause.code, cause.subject, where(cause.site), "" if cause.anywhere else info.instance.name)
        words, fix = self._cure(cause, evidence, info)
        sides = [side(each.stamp, each.executor, each.time, each.tokens) for each in origins]
        return Finding(
            time=time.time(),
            workflow=info.instance.name,
            key=privacy.KEY_ID,
            kind=evidence.kind,
            severity=severity,
            evidence=evidence.grade,
            lowered=lowered,
            score=evidence.score,
            path=evidence.path,
            detail=evidence.detail,
            cause_id=xxh3_64_hexdigest(privacy.without_uuids(ascii(key)).encode())[:12],
            cause_code=cause.code,
            cause=words,
            fix=fix,
            line=evidence.line and where(evidence.line),
            code=evidence.line and shown_line(evidence.line),
            executor=evidence.executor,
            written=sides[0] if sides else None,
            also_written=tuple(sides[1:]),
            inherited=side(info.stamp, evidence.executor),
            crossed_tenants=any(info.task.other_tenant(each.stamp.task) for each in origins),
            wasted_tokens=evidence.tokens,
            estimated=evidence.estimated,
            sources=evidence.sources,
            answer=evidence.answer,
        )


def _send(verdict: Verdict, finding: Finding) -> None:
    verdict.outbox.append(finding)
    if len(verdict.findings) < _MOST_REMEMBERED:
        verdict.findings.append(finding)

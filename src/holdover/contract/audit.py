"""Audits the reset contract against records, one record at a time and in bounded memory."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time
from math import ceil
from typing import get_args

from holdover.contract.gaps import unmatched
from holdover.contract.judge import judge
from holdover.contract.model import Allow, Contract, Settings
from holdover.contract.results import (
    AuditResult,
    ExceptionUse,
    Existence,
    ExpiredObject,
    Skipped,
    Verdict,
    WorkflowAudit,
    worst,
)
from holdover.contract.tally import Tallies, Tally
from holdover.records import Record, ServiceObject

Verifier = Callable[[Sequence[ServiceObject]], Sequence[Existence]]

MOST_LISTED = 10_000
_BATCH = 256
_DAY = 86400


class Audit:
    """`verify` says of each object past its retention whether the service still has it."""

    def __init__(self, settings: Settings, today: date, verify: Verifier | None = None) -> None:
        self._settings = settings
        self._today = today
        self._verify = verify
        self._tallies = Tallies(settings)
        midnight = datetime.combine(today, time.min).timestamp()
        self._retention = {
            name: (midnight - contract.retention.days * _DAY, contract.retention.owner)
            for name, contract in settings.workflow.items()
            if contract.retention and contract.retention.days is not None
        }
        self._waiting: list[ServiceObject] = []
        self._listed: dict[Existence, list[ExpiredObject]] = {existence: [] for existence in get_args(Existence)}

    def add(self, record: Record) -> None:
        if self._tallies.add(record) and isinstance(record, ServiceObject):
            retention = self._retention.get(record.workflow)
            if retention and record.time < retention[0]:
                self._waiting.append(record)
                if len(self._waiting) >= _BATCH:
                    self._settle()

    def result(self) -> AuditResult:
        self._settle()
        seen, contracts = self._tallies.by_workflow, self._settings.workflow
        workflows = tuple(self._audit(name, contract) for name, contract in contracts.items())
        others = sorted(seen.keys() - contracts.keys())
        expired = tuple(entry for listed in self._listed.values() for entry in listed)
        return AuditResult(
            status=worst(workflow.status for workflow in workflows),
            today=self._today,
            workflows=workflows,
            without_contract=tuple(_summary(name, seen[name], ()) for name in others),
            unmatched=tuple(unmatched(self._settings, seen)),
            exceptions=tuple(self._exceptions()),
            expired=expired,
            expired_unlisted=sum(workflow.past_retention for workflow in workflows) - len(expired),
        )

    def _settle(self) -> None:
        waiting, self._waiting = self._waiting, []
        unverified: list[Existence] = ["unverified"] * len(waiting)
        for record, existence in zip(waiting, self._verify(waiting) if self._verify else unverified, strict=True):
            self._tallies.by_workflow[record.workflow].expired[existence] += 1
            if len(listed := self._listed[existence]) < MOST_LISTED:
                cutoff, owner = self._retention[record.workflow]
                listed.append(
                    ExpiredObject(
                        workflow=record.workflow,
                        id=record.id,
                        object=record.object,
                        days_over=ceil((cutoff - record.time) / _DAY),
                        owner=owner,
                        existence=existence,
                    )
                )

    def _audit(self, name: str, contract: Contract) -> WorkflowAudit:
        tally = self._tallies.by_workflow.get(name) or Tally()
        due = _review_date(contract)
        uses = [self._use(name, entry, due) for entry in self._settings.exceptions(name)]
        return _summary(name, tally, judge(contract, tally, [use for use in uses if use.overdue], self._is_past(due)))

    def _exceptions(self) -> Iterator[ExceptionUse]:
        contracts = self._settings.workflow
        for name, contract in contracts.items():
            yield from (self._use(name, entry, _review_date(contract)) for entry in contract.allow)
        earliest = min(filter(None, map(_review_date, contracts.values())), default=None)
        yield from (self._use(None, entry, earliest) for entry in self._settings.allow)

    def _use(self, workflow: str | None, entry: Allow, default_review: date | None) -> ExceptionUse:
        review = entry.review or default_review
        hits = self._tallies.hits[id(entry)]
        seen = self._tallies.by_workflow
        return ExceptionUse(
            workflow=workflow,
            path=entry.path,
            reason=entry.reason,
            review=review,
            hits=hits,
            unused=not hits and (bool(seen) if workflow is None else workflow in seen),
            overdue=self._is_past(review),
        )

    def _is_past(self, day: date | None) -> bool:
        return day is not None and day < self._today


def _review_date(contract: Contract) -> date | None:
    return contract.review.by if contract.review else None


def _summary(name: str, tally: Tally, answers: tuple[Verdict, ...]) -> WorkflowAudit:
    return WorkflowAudit(
        name=name,
        status=worst(verdict.status for verdict in answers),
        runs=tally.runs,
        tasks=tally.tasks,
        findings=tally.findings,
        notes=tally.notes,
        unchecked=tuple(Skipped(each.reason, each.path, count) for each, count in tally.skipped.items()),
        service_objects=tally.service_objects,
        past_retention=tally.expired.total(),
        answers=answers,
    )

"""What an audit concludes. `holdover contract audit --format json` prints these as they are."""

from collections.abc import Iterable
from datetime import date
from typing import Literal

from msgspec import Struct

from holdover.records import Answer, Reason, Stored

Status = Literal["held", "broken", "no-evidence"]
Existence = Literal["exists", "unverified", "not-found"]


class Verdict(Struct, frozen=True):
    answer: Answer
    declared: str | None  # None if the contract leaves the answer out
    status: Status
    reason: str


class Tasks(Struct, frozen=True):
    """How tasks started. A task is clean only if every one of its runs was."""

    total: int
    clean: int
    carried: int
    unchecked: int


class Skipped(Struct, frozen=True):
    """Something that could not be read, and in how many runs and resets."""

    reason: Reason
    path: str
    count: int


class WorkflowAudit(Struct, frozen=True, kw_only=True):
    name: str
    status: Status
    runs: int
    tasks: Tasks
    findings: int
    notes: int
    unchecked: tuple[Skipped, ...]
    service_objects: int
    past_retention: int
    answers: tuple[Verdict, ...]  # all seven, or none for a workflow with no contract


class ExceptionUse(Struct, frozen=True, kw_only=True):
    workflow: str | None  # None for a top-level exception
    path: str
    reason: str
    review: date | None
    hits: int
    unused: bool  # false while its workflow has no records, since nothing is known then
    overdue: bool


class ExpiredObject(Struct, frozen=True, kw_only=True, gc=False):
    """A service-side object that is past its retention."""

    workflow: str
    id: str
    object: Stored
    days_over: int
    owner: str
    existence: Existence


class Unmatched(Struct, frozen=True):
    """A contract for a workflow of which the journals hold nothing."""

    name: str
    hint: str  # a question about a near name, to end a sentence with, or nothing


class AuditResult(Struct, frozen=True, kw_only=True):
    status: Status
    today: date
    workflows: tuple[WorkflowAudit, ...]
    without_contract: tuple[WorkflowAudit, ...]
    unmatched: tuple[Unmatched, ...]
    exceptions: tuple[ExceptionUse, ...]
    expired: tuple[ExpiredObject, ...]
    expired_unlisted: int  # past their retention too, but beyond the most that are listed
    damaged: bool = False  # journal lines were skipped, so the status is at best "no-evidence"
    notices: tuple[str, ...] = ()  # what could not be read


def worst(statuses: Iterable[Status]) -> Status:
    found = set(statuses)
    return "broken" if "broken" in found else "held" if found == {"held"} else "no-evidence"

"""Holds each of the seven answers against what the journals say of a workflow."""

from collections.abc import Sequence

from holdover.contract.model import Contract, Retention, Review
from holdover.contract.results import ExceptionUse, Status, Verdict
from holdover.contract.spelling import as_typed
from holdover.contract.tally import Cases, Tally
from holdover.records import ANSWERS, Answer

Judgement = tuple[Status, str]

_NOT_DECLARED: Judgement = ("no-evidence", "the contract does not say")
_ONE_TASK: Judgement = ("no-evidence", "only one task is on record, and it takes two to show this")
_MOST_NAMES = 3


def judge(contract: Contract, tally: Tally, overdue: Sequence[ExceptionUse], review_due: bool) -> tuple[Verdict, ...]:
    judgements: dict[Answer, Judgement] = {
        "creation": _creation(contract, tally),
        "shared_executors": _shared_executors(contract, tally),
        "carries_forward": _carries_forward(contract, tally),
        "reset": _reset(contract, tally),
        "retention": _retention(contract.retention or Retention(), tally),
        "review": _review(contract.review or Review(), overdue, review_due),
        "evidence": ("held", f"runs in the journals read: {tally.runs:,}") if contract.evidence else _NOT_DECLARED,
    }
    verdicts = []
    for answer in ANSWERS:
        status, reason = judgements[answer]
        said = declared(contract, answer)
        if status != "broken" and said is not None:
            if breaches := tally.breaches.get(answer):
                status, reason = _broken("breaches reported at run time", breaches)
            elif not tally.runs:
                status, reason = "no-evidence", "no run is on record"
        if superseded := tally.superseded[answer]:
            reason += f"; breaches of an earlier contract: {superseded:,}"
        verdicts.append(Verdict(answer, said, status, reason))
    return tuple(verdicts)


def declared(contract: Contract, answer: Answer) -> str | None:
    """An answer in words."""
    match value := getattr(contract, answer):
        case Retention():
            days = "no limit" if value.days is None else f"{value.days} day{'' if value.days == 1 else 's'}"
            return f"{days}, {value.owner.strip() or 'no owner'}"
        case Review():
            return f"{value.by or 'no date'}, {value.owner.strip() or 'no owner'}"
        case tuple():
            return ", ".join(value) or "none"
        case str() if answer == "evidence":
            return as_typed(value)
    return None if value is None else str(value)


def _creation(contract: Contract, tally: Tally) -> Judgement:
    if contract.creation is None:
        return _NOT_DECLARED
    if contract.creation == "shared":
        return "held", f"runs on an instance that had served another task: {tally.reused.count:,}"
    return _never_reused(tally)


def _never_reused(tally: Tally) -> Judgement:
    if tally.reused.count:
        return _broken("runs on an instance that had served another task", tally.reused)
    return ("held", "no instance served a second task") if tally.tasks.total > 1 else _ONE_TASK


def _shared_executors(contract: Contract, tally: Tally) -> Judgement:
    if contract.shared_executors is None:
        return _NOT_DECLARED
    if tally.unlisted_executors.count:
        return _broken("runs with an unlisted executor that served another instance", tally.unlisted_executors)
    return "held", "no unlisted executor served a second instance"


def _carries_forward(contract: Contract, tally: Tally) -> Judgement:
    if contract.carries_forward is None:
        return _NOT_DECLARED
    if tally.carried.count:
        return _broken("runs that inherited another task's state", tally.carried)
    if tally.leaks.count:
        return _broken("leaks from another task", tally.leaks)
    beyond = tally.permitted_by_tenant if contract.carries_forward == "user" else tally.permitted
    if beyond.count and contract.carries_forward != "tenant":
        return _broken("runs that inherited state from another task of their tenant or user", beyond)
    if tally.continued.count and contract.carries_forward == "nothing":
        return _broken("runs that began on an earlier turn's state", tally.continued)
    return _held_if_all_read(tally, "no task inherited more than the contract permits")


def _held_if_all_read(tally: Tally, reason: str) -> Judgement:
    tasks = tally.tasks
    if tasks.unchecked:
        return "no-evidence", f"tasks whose state was not read in full: {tasks.unchecked:,} of {tasks.total:,}"
    if tally.skipped:
        return "no-evidence", f"times that something could not be read: {tally.skipped.total():,}"
    return ("held", reason) if tasks.total > 1 else _ONE_TASK


def _reset(contract: Contract, tally: Tally) -> Judgement:
    if contract.reset is None:
        return _NOT_DECLARED
    if contract.reset == "new-instance" and (owner := contract.carries_forward) in ("user", "tenant"):
        changed = tally.changed_user if owner == "user" else tally.changed_tenant
        if changed.count:
            return _broken(f"runs on an instance that had served another or an unnamed {owner}", changed)
        return ("held", f"no instance served a second {owner}") if tally.tasks.total > 1 else _ONE_TASK
    if contract.reset == "new-instance":
        return _never_reused(tally)
    if contract.reset == "new-session":
        if tally.carried.count:
            return _broken("runs that began on another task's state", tally.carried)
        return _held_if_all_read(tally, "no task began on another task's state")
    if tally.failed_resets.count:
        return _broken("resets that left state behind", tally.failed_resets)
    if tally.reused_unclean.count:
        return _broken("runs that began on state that was not reset", tally.reused_unclean)
    if tally.unproven_resets:
        return "no-evidence", f"resets that could not be proved: {tally.unproven_resets:,} of {tally.resets:,}"
    if not tally.resets:
        return "no-evidence", "no reset is on record"
    discarded = f"; unanswered requests discarded: {tally.discarded_requests:,}" if tally.discarded_requests else ""
    return "held", f"resets that left nothing behind: {tally.resets:,}{discarded}"


def _retention(retention: Retention, tally: Tally) -> Judgement:
    owner = retention.owner.strip()
    if tally.service_objects and not owner:
        return "broken", f"service-side objects with no retention owner: {tally.service_objects:,}"
    if retention.days is None or not owner:
        return "no-evidence", "the contract needs both days and an owner"
    if kept := tally.expired["exists"]:
        return "broken", f"objects past retention that still exist: {kept:,}; {owner} must delete them"
    if unknown := tally.expired["unverified"]:
        return "no-evidence", f"objects past retention and not known to be deleted: {unknown:,}; ask {owner}"
    if gone := tally.expired["not-found"]:
        return "held", f"objects past retention, none of which the service finds: {gone:,}"
    return "held", f"service-side objects: {tally.service_objects:,}, none past retention"


def _review(review: Review, overdue: Sequence[ExceptionUse], review_due: bool) -> Judgement:
    if review_due:
        return "broken", f"the review was due by {review.by}"
    if overdue:
        return "broken", f"exceptions overdue for review: {_some([entry.path for entry in overdue])}"
    if review.by is None or not review.owner.strip():
        return "no-evidence", "the contract needs both a date and an owner"
    return "held", "no review is overdue"


def _broken(what: str, cases: Cases) -> Judgement:
    where = f" ({_some(list(cases.names))})" if cases.names else ""
    first = f", first in run {cases.first_run}" if cases.first_run else ""
    return "broken", f"{what}: {cases.count:,}{where}{first}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + (" and more" if len(names) > _MOST_NAMES else "")

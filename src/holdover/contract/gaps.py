"""What a valid contract still lacks before it is complete."""

from collections.abc import Collection, Iterator

from holdover.contract.model import Allow, Contract, Settings, is_agent
from holdover.contract.results import AuditResult, ExceptionUse, Unmatched
from holdover.contract.spelling import dotted, quoted, suggestion
from holdover.records import ANSWERS, Answer

_EXPECTED: dict[Answer, str] = {
    "creation": '"per-task", "per-conversation" or "shared"',
    "shared_executors": "the ids of the executors that may serve several instances, or []",
    "carries_forward": '"nothing", "conversation", "user" or "tenant"',
    "reset": '"new-instance", "before-task" or, for an agent, "new-session"',
    "retention": '{ days = 30, owner = "..." }',
    "review": '{ by = YYYY-MM-DD, owner = "..." }',
    "evidence": "the path of a journal",
}


def problems(settings: Settings, audit: AuditResult) -> Iterator[str]:
    """What makes `holdover contract check` fail."""
    if not settings.workflow and not settings.allow:
        yield "workflow: no contract; expected a [workflow.NAME] table, or an [[allow]]"
    for name, contract in settings.workflow.items():
        key = dotted("workflow", name)
        yield from (f"{key}.{gap}" for gap in _gaps(name, contract))
        if contract.review and contract.review.by and contract.review.by < audit.today:
            yield f"{key}.review.by: the review was due by {contract.review.by}"
    yield from _unexplained(settings.allow)
    for use in audit.exceptions:
        if use.overdue:
            yield f"{_place(use)} is overdue: its review was due by {use.review}"


def remarks(audit: AuditResult) -> Iterator[str]:
    """Where the contract and the journals do not meet. The journals may only be short, so these do not fail."""
    for entry in audit.unmatched:
        yield f"{dotted('workflow', entry.name)}: matches no workflow in the journals{entry.hint}"
    for workflow in audit.without_contract:
        yield f"{dotted('workflow', workflow.name)}: is in the journals and has no contract"
    for use in audit.exceptions:
        if use.unused:
            yield f"{_place(use)} is unused in the journals"


def unmatched(settings: Settings, seen: Collection[str]) -> Iterator[Unmatched]:
    """The tables that name none of the workflows seen."""
    others = [name for name in seen if name not in settings.workflow]
    for name in settings.workflow:
        if name not in seen:
            agent = f"agent:{name}"
            yield Unmatched(name, suggestion(agent if agent in others else name, others))


def _gaps(name: str, contract: Contract) -> Iterator[str]:
    for answer in ANSWERS:
        if getattr(contract, answer) is None:
            yield f"{answer}: missing; expected {_EXPECTED[answer]}"
    if retention := contract.retention:
        if retention.days is None:
            yield "retention.days: missing; expected a whole number of days"
        if not retention.owner.strip():
            yield "retention.owner: not filled in; expected who deletes service-side objects"
    if review := contract.review:
        if review.by is None:
            yield "review.by: missing; expected a date, as YYYY-MM-DD"
        if not review.owner.strip():
            yield "review.owner: not filled in; expected who reviews the exceptions"
    fitting = "new-session" if is_agent(name) else "before-task"
    for_each_owner = contract.carries_forward in ("user", "tenant")
    if contract.creation == "shared" and contract.reset == "new-instance" and not for_each_owner:
        yield f'reset: "new-instance" never happens when creation is "shared"; expected "{fitting}"'
    if contract.reset not in (None, "new-instance", fitting):
        what = "an agent outside any workflow" if is_agent(name) else "a workflow"
        yield f'reset: "{contract.reset}" does nothing for {what}; expected "{fitting}" or "new-instance"'
    yield from _unexplained(contract.allow)


def _unexplained(entries: tuple[Allow, ...]) -> Iterator[str]:
    for index, entry in enumerate(entries):
        if not entry.reason.strip():
            yield f"allow[{index}].reason: not filled in; expected why this state may be carried"


def _place(use: ExceptionUse) -> str:
    table = "allow" if use.workflow is None else dotted("workflow", use.workflow, "allow")
    return f"{table}: the exception {quoted(use.path)}"

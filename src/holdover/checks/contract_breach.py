"""contract-breach: what happened contradicts one of the contract's answers."""

from collections.abc import Iterator

from holdover.checks.causes import reused
from holdover.checks.evidence import Cause, Evidence, Origin
from holdover.contract.model import Contract
from holdover.records import Answer
from holdover.trackers.instances import RunInfo


def at_start(info: RunInfo, contract: Contract, shared_executors: list[str], *, continued: bool) -> Iterator[Evidence]:
    if info.reused and info.previous:
        cause, origins = reused(info.instance), (Origin(info.previous),)
        if contract.creation in ("per-task", "per-conversation"):
            yield _breach("creation", f'creation = "{contract.creation}"', cause, origins)
        if contract.reset == "new-instance":
            yield _breach("reset", 'reset = "new-instance"', cause, origins)
    for executor in shared_executors if contract.shared_executors is not None else ():
        if executor not in (contract.shared_executors or ()):
            yield _breach("shared_executors", "shared_executors", Cause("unlisted-executor", executor), (), executor)
    if continued and contract.carries_forward == "nothing":
        yield _breach("carries_forward", 'carries_forward = "nothing"', Cause("turns"))


def carried(contract: Contract, leak: Evidence) -> Iterator[Evidence]:
    """Another task's state or data reached the run."""
    if contract.carries_forward:
        yield _breach("carries_forward", f'carries_forward = "{contract.carries_forward}"', leak.cause, leak.origins)


def service_object(contract: Contract) -> Iterator[Evidence]:
    if not (contract.retention and contract.retention.owner.strip()):
        yield _breach("retention", "retention, which names no owner", Cause("retention"))


def _breach(
    answer: Answer, declared: str, cause: Cause, origins: tuple[Origin, ...] = (), executor: str | None = None
) -> Evidence:
    path, detail = executor or f"contract.{answer}", f"contradicts {declared}"
    return Evidence("contract-breach", path, cause, executor, detail, origins=origins, answer=answer)

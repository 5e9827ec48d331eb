"""contract-breach: what happened contradicts one of the contract's answers."""

from holdover.detect.findings import report, where
from holdover.detect.runs import Cause, Run
from holdover.detect.tasks import Stamp
from holdover.records import Answer

_RESETS = ("before-task", "new-session")  # for a workflow, and for an agent


def at_start(run: Run) -> None:
    contract = run.contract
    if contract is None:
        return
    if run.reused and run.previous:
        agent, built = run.instance.form == "agent", where(run.instance.built)
        cause = Cause(
            ("workflow", run.instance.name, run.instance.built),
            f"the {'agent' if agent else 'workflow'} built at {built} is used for more than one task",
            f'build it for each task, or declare creation = "shared" with reset = "{_RESETS[agent]}"',
        )
        if contract.creation in ("per-task", "per-conversation"):
            _breach(run, "creation", f'creation = "{contract.creation}"', cause, run.previous)
        if contract.reset == "new-instance" and not run.permits(run.previous.task):
            _breach(run, "reset", 'reset = "new-instance"', cause, run.previous)
    for executor in run.shared_executors if contract.shared_executors is not None else ():
        if executor not in (contract.shared_executors or ()):
            cause = Cause(
                ("shared_executors", run.instance.name, executor),
                f"the executor {executor} serves several workflow instances, and the contract does not list it",
                "create it for each workflow, or add it to shared_executors",
            )
            _breach(run, "shared_executors", "shared_executors", cause, executor=executor)
    if run.continued and contract.carries_forward == "nothing":
        cause = Cause(
            ("carries_forward", run.instance.name),
            "state is kept from one turn of a conversation to the next",
            'build the workflow for each turn, or declare carries_forward = "conversation"',
        )
        _breach(run, "carries_forward", 'carries_forward = "nothing"', cause)


def carried(run: Run, path: str, cause: Cause, writer: Stamp) -> None:
    """Another task's state reached this run."""
    if run.contract and run.contract.carries_forward:
        _breach(run, "carries_forward", f'carries_forward = "{run.contract.carries_forward}"', cause, writer)


def service_object(run: Run) -> None:
    contract = run.contract
    if contract and not (contract.retention and contract.retention.owner.strip()):
        cause = Cause(
            ("retention", run.instance.name),
            "the model service stores this workflow's conversations, and nobody is named to delete them",
            'declare retention = { days = ..., owner = "..." }, or call the model with store=False',
        )
        _breach(run, "retention", "retention, which names no owner", cause)


def _breach(
    run: Run, answer: Answer, declared: str, cause: Cause, writer: Stamp | None = None, executor: str | None = None
) -> None:
    path = executor or f"contract.{answer}"
    detail = f"contradicts {declared}"
    report(run, "contract-breach", path, cause, executor=executor, writer=writer, answer=answer, detail=detail)

"""Drafts a reset contract from what was observed. It fills in no owner and grants no exception."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta

from holdover.contract.model import Settings, is_agent
from holdover.contract.spelling import dotted, quoted
from holdover.contract.tally import Tallies, Tally
from holdover.errors import HoldoverError
from holdover.records import Record

_FIRST_REVIEW = timedelta(days=180)
_MOST_EXCEPTIONS = 10
_HEADING = """\
# The reset contract, drafted from a journal. It says what was observed, which may not be what you intend.
# Read each answer, fill in the owners, then run `holdover contract check`."""


def draft(records: Iterable[Record], evidence: str, today: date) -> str:
    """The text of a holdover.toml."""
    tallies = Tallies(Settings())
    for record in records:
        tallies.add(record)
    if not tallies.by_workflow:
        raise HoldoverError("the journal holds no records, so there is nothing to draft a contract from")
    tables = ["\n".join(_table(name, tally, evidence, today)) for name, tally in sorted(tallies.by_workflow.items())]
    return "\n\n".join([_HEADING, *tables]) + "\n"


def _carries_forward(tally: Tally) -> str:
    if tally.permitted_by_tenant.count:
        return "tenant"
    if tally.permitted.count or tally.remembers_users:
        return "user"
    return "conversation" if tally.continued.count else "nothing"


def _table(name: str, tally: Tally, evidence: str, today: date) -> Iterator[str]:
    key, tasks = dotted("workflow", name), tally.tasks
    carries = _carries_forward(tally)
    reused = bool(tally.reused.count or tally.resets)
    # A reset has to refuse every other task while one waits for an answer.
    must_rebuild = reused and tally.waited and not is_agent(name)
    shared = reused and (not must_rebuild or carries in ("user", "tenant"))
    creation = "shared" if shared else "per-conversation" if tally.continued.count else "per-task"
    yield f"# Tasks: {tasks.total:,}. Started clean: {tasks.clean:,}. Service-side objects: {tally.service_objects:,}."
    if tasks.unchecked:
        yield f"# Tasks whose state was not read in full: {tasks.unchecked:,}. `holdover report` says what was skipped."
    yield f"[{key}]"
    yield f'creation = "{creation}"'
    yield f"shared_executors = [{', '.join(map(quoted, sorted(tally.unlisted_executors.names)))}]"
    yield f'carries_forward = "{carries}"'
    if must_rebuild:
        yield 'reset = "new-instance"  # it was reused, but it waits for answers, so tasks cannot take turns on one'
    elif shared and is_agent(name):
        yield 'reset = "new-session"  # the program gives each task a session of its own'
    elif shared:
        yield 'reset = "before-task"  # holdover will reset this workflow before each new task'
    else:
        yield 'reset = "new-instance"'
    yield 'retention = { days = 30, owner = "" }  # who deletes service-side objects, and how soon'
    yield f'review = {{ by = {today + _FIRST_REVIEW}, owner = "" }}  # who looks at the exceptions again'
    yield f"evidence = {quoted(evidence)}"
    yield 'on_leak = "report"'
    if paths := list(tally.carried.names):
        yield ""
        yield "# Tasks inherited this state from other tasks. Fix that, or allow it and give the reason."
    for path in paths[:_MOST_EXCEPTIONS]:
        yield from (f"# [[{key}.allow]]", f"# path = {quoted(path)}", '# reason = ""')
    if len(paths) > _MOST_EXCEPTIONS:
        yield "# `holdover report` shows the other paths."

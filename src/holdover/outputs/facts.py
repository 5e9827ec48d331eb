"""What there is to say of a root cause, in the words that the terminal, the page and the events share."""

from collections.abc import Iterator

from holdover.outputs.causes import RootCause
from holdover.outputs.words import counted, duration, first_few
from holdover.records import Finding, Grade, Kind, Lowered, RunRecord, Side

_HEADLINES: dict[Kind, str] = {
    "prompt-leak": "state from an earlier task reached the model",
    "output-leak": "a caller was given another task's data",
    "credential-leak": "a call used another task's credential",
    "service-carryover": "a task continued another task's conversation",
    "failed-reset": "a reset left state behind",
    "carried-state": "a run inherited state from another task",
    "duplicate-history": "the model was sent the same history twice",
    "token-growth": "input tokens grow with each replan",
    "contract-breach": "the reset contract was broken",
}
_STOPPED: dict[Kind, str] = {
    "prompt-leak": "another task's data was stopped before the model",
    "output-leak": "another task's data was stopped before the caller",
    "credential-leak": "a call with another task's credential was stopped",
    "service-carryover": "a call in another task's conversation was stopped",
    "carried-state": "a run was stopped before it used another task's state",
    "failed-reset": "a run was stopped, as a reset left state behind",
}
_EVIDENCE: dict[Grade, str] = {
    "flowed": "another task's data went to a model, a caller or a service",
    "kept": "state within reach holds another task's data",
    "changed": "another task changed the state, and none of its data was seen there",
}
_ONLY_A_NOTE: dict[Lowered | None, str] = {
    "store": "a cache or table that is shared on purpose, and judged by what comes out of it",
    "loaded-once": "it was filled once, and holds no task's data",
    "log": "this run's code only adds to it",
    "not-named": "no code of this run names it",
    "no-writer": "no line of the other task's code was seen to write it",
    "same-user": "both tasks are the same user's",
    None: "it is shared on purpose",
}


def headline(finding: Finding) -> str:
    return (finding.blocked and _STOPPED.get(finding.kind)) or _HEADLINES[finding.kind]


def details(cause: RootCause, findings: list[Finding]) -> str:
    """What was at one path. A figure that is not from the run that the cause names says whose it is."""
    said = []
    for finding in findings:
        run = finding.inherited.run
        if run == cause.worst.inherited.run:
            said.append(_growth(finding, cause.run) or detail(finding))
        elif finding.detail:
            said.append(f"{detail(finding)} (in run {run})")
    return "; ".join(filter(None, dict.fromkeys(said)))


def detail(finding: Finding) -> str:
    """A check words its detail before it is known whether the call will be blocked."""
    if finding.blocked:
        return finding.detail.replace("reached the model", "stopped before the model")
    return finding.detail


def why_a_note(finding: Finding) -> str:
    return f"not counted as a leak: {_ONLY_A_NOTE[finding.lowered]}"


def source_lines(findings: list[Finding]) -> dict[str, str]:
    """The code at each file:line that wrote, or nothing where it could not be read."""
    return {finding.line: finding.code or "" for finding in findings if finding.line}


def facts(cause: RootCause) -> Iterator[tuple[str, str]]:
    """Labelled rows, from the evidence to the cost."""
    worst, written = cause.worst, cause.worst.written
    if worst.evidence:
        yield "evidence", _evidence(worst, worst.evidence)
    if worst.severity == "note":
        yield "note", why_a_note(worst)
    if written:
        yield "written", _written(worst, written)
    if worst.also_written:
        yield "also", _further_owners(worst.also_written)
    yield "inherited" if written else "seen in", _inherited(worst.inherited)
    if cause.blocked:
        through = f", but {counted(cause.got_through, 'leak')} got through" if cause.got_through else ""
        yield "stopped", f"{counted(cause.blocked, 'finding')} blocked{through}"
    if worst.sources:
        yield "sources", ", ".join(worst.sources)
    if cause.wasted_tokens:
        yield "wasted", _wasted(cause)


def _evidence(finding: Finding, grade: Grade) -> str:
    words = _EVIDENCE[grade]
    if finding.kind == "failed-reset":  # after a replan, what is left is the task's own
        words = "what was there before the reset is still there"
    elif finding.blocked and grade == "flowed":
        words = "another task's data was on its way out"
    score = "" if finding.score is None else f" (a match of {counted(finding.score, 'bit')})"
    return f"{grade}: {words}{score}"


def _written(finding: Finding, written: Side) -> str:
    who = f"run {written.run}" if written.run else "one of several runs"
    parts = [
        f"{who} by executor {written.executor}" if written.executor else who,
        f"{duration(finding.time - written.time)} earlier",
        _relation(finding, written) + (f" ({owner})" if (owner := _owner(written)) else ""),
        written.label and f"in {written.label}",
        f"about {counted(written.tokens, 'token')} of its text" if written.tokens else "",
    ]
    return ", ".join(filter(None, parts))


def _relation(finding: Finding, written: Side) -> str:
    heir = finding.inherited
    if written.task == heir.task:
        return "for the same task"
    tenants_named = written.tenant is not None and heir.tenant is not None
    if written.tenant != heir.tenant if tenants_named else finding.crossed_tenants:
        return "for another tenant"
    if written.user is None or heir.user is None:
        return "for the same tenant" if tenants_named else "tenant unknown"
    user = "for the same user" if written.user == heir.user else "for another user"
    return f"{user} of the same tenant" if tenants_named else f"{user}, tenant unknown"


def _owner(side: Side) -> str:
    return " / ".join(f"{what} {name}" for what, name in (("tenant", side.tenant), ("user", side.user)) if name)


def _further_owners(sides: tuple[Side, ...]) -> str:
    owners = list(filter(None, dict.fromkeys(map(_owner, sides))))
    return f"data of {counted(len(sides), 'further task')}" + (f" ({', '.join(first_few(owners))})" if owners else "")


def _inherited(side: Side) -> str:
    run = f"run {side.run} ({owner})" if (owner := _owner(side)) else f"run {side.run}"
    return ", ".join(filter(None, [run, side.site and f"started at {side.site}", side.label and f"in {side.label}"]))


def _wasted(cause: RootCause) -> str:
    total = f"about {counted(cause.wasted_tokens, 'input token')}"
    named = cause.worst.inherited.run
    if cause.run and cause.run.wasted:
        its_own = sum(waste.tokens for waste in cause.run.wasted if waste.cause_id == cause.worst.cause_id)
    else:
        spent = (each for each in cause.examples.values() if each.inherited.run == named and not each.blocked)
        its_own = sum(each.wasted_tokens for each in spent)
    return total if its_own == cause.wasted_tokens else f"{total} in all runs, {its_own:,} in run {named}"


def _growth(finding: Finding, run: RunRecord | None) -> str:
    """Growth is found at the second replan, and may go on until the run ends."""
    calls = [call for call in run.replan_calls if call.agent == finding.executor] if run else []
    if finding.kind != "token-growth" or len(calls) < 2:
        return ""
    first, *_, last = sorted(calls, key=lambda call: call.replan)
    replans = counted(last.replan - first.replan, "replan")
    return f"{counted(first.input_tokens, 'input token')} grew to {last.input_tokens:,} over {replans}"

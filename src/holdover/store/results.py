"""Takes what the store has found to the policy, and lets a run's record go once its checks are done."""

from collections.abc import Iterator

from msgspec.structs import replace

from holdover.checks import flows
from holdover.checks.evidence import Evidence
from holdover.engine.core import Engine
from holdover.health import guarded
from holdover.records import RunRecord
from holdover.store.looks import Account, Look
from holdover.text import Match, words
from holdover.text.page import sentences


@guarded
def conclude(engine: Engine, look: Look, *, answered: bool) -> None:
    """Needs the engine's lock. Without an answer, what this process found by itself stands."""
    account, verdict = look.account, look.account.verdict
    if look not in account.looks:
        return
    del account.looks[look]
    found = [*_confirmed(look), *look.evidence, *_elsewhere(look)] if answered else look.deferred
    if not answered:
        engine.policy.could_not_check(verdict, "store")
    if look.searched and (found or not answered):
        look.searched.own.ledger.cleared = b""  # so that the next prompt is searched in full
    if look.searched and not found:  # only now is it known which lines of a history were nobody's
        for each in look.searched.shown:
            if each.is_past and not each.matched and each.at not in look.own:
                look.tables.sources.note(each.source, sentences(words.lines(each.text[: words.MOST_CHARACTERS])), 0)
    # What has gone already cannot be stopped.
    blocks, verdict.blocks = verdict.blocks, verdict.blocks and look.waiter is not None
    try:
        engine.judge(verdict, found)
    finally:
        verdict.blocks = blocks
        if look.waiter and not look.waiter.done():
            look.waiter.set_result(None)


def _confirmed(look: Look) -> Iterator[Evidence]:
    innocent = [match.owner for match in look.local if _is_innocent(look, match)]
    for evidence in look.deferred:
        if origins := tuple(each for each in evidence.origins if each.stamp not in innocent):
            yield replace(evidence, origins=origins, tokens=evidence.tokens and sum(each.tokens for each in origins))


def _is_innocent(look: Look, match: Match) -> bool:
    return match in look.innocent or (not match.score and match.at in look.own)


def _elsewhere(look: Look) -> Iterator[Evidence]:
    """One match for each task, unless this process has found that task's text by itself."""
    owners = [match.owner.task for match in look.local if not _is_innocent(look, match)]
    matches = []
    for match in sorted(look.matches, key=lambda match: -match.score):
        if (match.score or match.at not in look.own) and not any(map(match.owner.task.includes, owners)):
            owners.append(match.owner.task)
            matches.append(match)
    if matches and look.prompt:
        yield from flows.in_prompt(look.prompt, matches, tuple)
    elif matches:
        yield flows.in_output(look.executor, matches, (), tuple)


def release(engine: Engine, account: Account, record: RunRecord | None, *, checked: bool) -> None:
    """Needs the engine's lock."""
    verdict = account.verdict
    if not checked:
        engine.policy.could_not_check(verdict, "store")
    if record:
        start = "unchecked" if verdict.unchecked and record.start == "clean" else record.start
        unchecked, allowed = tuple(verdict.unchecked), tuple(verdict.allowed.values())
        verdict.outbox.append(replace(record, start=start, unchecked=unchecked, allowed=allowed, wasted=verdict.waste))

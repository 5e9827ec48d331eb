"""Another task's data on its way out: to a model, to the caller, in a credential, or by way of the service."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from holdover.checks.carried_state import Inherited
from holdover.checks.evidence import Cause, Evidence, Origin
from holdover.events import PromptSent
from holdover.owners import Task
from holdover.prompts import INPUT, INSTRUCTIONS, estimated_tokens
from holdover.text import Match
from holdover.trackers.credentials import Credentials
from holdover.trackers.service_ids import Conversation

# The state that data may have come out of: what was reported first, and the rest, which is costly, only if need be.
Candidates = Callable[[], Iterable[Inherited]]


def in_prompt(event: PromptSent, matches: list[Match], candidates: Candidates) -> Iterator[Evidence]:
    """prompt-leak: one piece of evidence for each route that the text took."""
    routes: dict[str, list[Match]] = {}
    for match in matches:
        piece = event.prompt.piece(match.at)
        routes.setdefault(
            "tool_result" if piece.form == "result" and piece.source == INPUT else piece.source, []
        ).append(match)
    for route, found in routes.items():
        piece = event.prompt.piece(found[0].at)
        label, site, name = event.supplier(piece)
        # What a provider or a tool supplied can only have come from its own state, or from the session.
        states = (
            each for each in candidates() if not label or f".{label}." in f"{each.path}." or "session." in each.path
        )
        if state := _holding(states, found, event.prompt.keys[found[0].at]):
            path, cause, site = state.path, state.cause, state.line or site
        else:
            shown = route if route in ("tool_result", INPUT, INSTRUCTIONS.source) else event.shown(route)
            named = {"tool_result": "tool", INPUT: "input", INSTRUCTIONS.source: "instructions"}.get(route, "provider")
            path, cause = (
                f"{event.executor}.prompt.{shown}",
                Cause("from-history" if piece.history else f"from-{named}", name or shown),
            )
        origins = _origins(found)
        tokens = sum(origin.tokens for origin in origins)
        detail = f"about {tokens:,} tokens in a prompt of {event.executor}"
        yield Evidence(
            "prompt-leak", path, cause, event.executor, detail, "flowed", origins,
            score=_score(found), tokens=tokens, estimated=True, line=site,
        )  # fmt: skip


def in_output(executor: str, matches: list[Match], keys: Sequence[int], candidates: Candidates) -> Evidence:
    state, origins = _holding(candidates(), matches, *keys), _origins(matches)
    path, cause = (state.path, state.cause) if state else (f"{executor}.output", Cause("from-output", executor))
    detail = f"about {sum(origin.tokens for origin in origins):,} tokens in the output of {executor}"
    return Evidence(
        "output-leak", path, cause, executor, detail, "flowed", origins,
        score=_score(matches), estimated=True, line=state.line if state else None,
    )  # fmt: skip


def in_credentials(event: PromptSent, task: Task, known: Credentials) -> Iterator[Evidence]:
    for where, value in event.credentials():
        owners = known.owners(value)
        if owners and not any(task.includes(owner.task) for owner in owners):
            path, detail = f"{event.executor}.{where}", f"a value from another task is used by {event.executor}"
            origins = tuple(map(Origin, owners))
            yield Evidence(
                "credential-leak", path, Cause("credential", where), event.executor, detail, "flowed", origins
            )


def through_service(
    event: PromptSent, task: Task, known: Conversation | None, inherited: list[Inherited], candidates: Candidates
) -> Evidence | None:
    """service-carryover: the call continues a conversation that the service holds for another task."""
    key = hash(event.prompt.service_id)
    if known is None:
        # A stream that was dropped half-way gave its id to a session, but no reply to be noted.
        state = next((each for each in inherited if each.keys == {key}), None)
        if state is None or task.includes(state.origin.stamp.task):
            return None
        origins = [state.origin]
    elif task.past_unknown and task.tenant is None:  # the checkpoint may be that very task's
        return None
    else:
        state = _holding(candidates(), [], key)
        speakers = known.others_than(task) or [(known.owners[-1], known.tokens)]
        origins = [Origin(stamp, known.executor, tokens=tokens) for stamp, tokens in speakers]
    path, cause = (
        (state.path, state.cause) if state else (f"{event.executor}.options.conversation_id", Cause("service-id"))
    )
    tokens = sum(origin.tokens for origin in origins)
    detail = f"about {tokens:,} tokens that the service holds, in a call of {event.executor}"
    return Evidence(
        "service-carryover", path, cause, event.executor, detail, "flowed", tuple(origins),
        tokens=tokens, estimated=not known or known.estimated,
    )  # fmt: skip


def _holding(states: Iterable[Inherited], matches: list[Match], *keys: int) -> Inherited | None:
    texts = set(chain.from_iterable(match.origins for match in matches))
    return next((each for each in states if not (each.texts.isdisjoint(texts) and each.keys.isdisjoint(keys))), None)


def _origins(matches: list[Match]) -> tuple[Origin, ...]:
    return tuple(Origin(match.owner, match.speaker, tokens=estimated_tokens(match.characters)) for match in matches)


def _score(matches: list[Match]) -> int | None:
    return round(max(match.score for match in matches)) or None

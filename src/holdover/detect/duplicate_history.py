"""duplicate-history: one model call holds a message more often than it was said."""

from collections import Counter
from itertools import combinations, pairwise

from holdover.detect import words
from holdover.detect.findings import report, where
from holdover.detect.prompts import INPUT, ModelCall, Piece, Prompt, estimated_tokens
from holdover.detect.runs import Cause

SERVICE = "service"

_FIXES = {
    "providers": "let one provider load the history, and give the others load_messages=False",
    "input": 'send only the new messages to an agent that has a session; between agents, use context_mode="last_agent"',
    "service": "send only the new messages along with a service id, or call the model with store=False",
    "merge": "drop the repeats where the conversations are merged",
}


def check(call: ModelCall, prompt: Prompt, held_by_service: tuple[int, ...]) -> None:
    """`held_by_service` has the hashes of adjacent pairs of texts that the continued conversation holds."""
    keys = prompt.keys
    if held_by_service:
        resent = [at for at, pair in enumerate(pairwise(keys), 1) if hash(pair) in held_by_service]
        if resent := [at for at in resent if _not_said_again(call, prompt.piece(at), keys[at], 1)]:
            _report(call, prompt, "service", (prompt.piece(resent[0]).source, SERVICE), range(resent[-1] + 1))
    if len(set(keys)) == len(keys):
        return
    pieces = [prompt.piece(index) for index in range(len(keys))]
    by_source: dict[str, list[int]] = {}
    for index, piece in enumerate(pieces):
        if prompt.texts[index] and piece.source != "instructions":
            by_source.setdefault(piece.source, []).append(index)
    for (first, in_first), (second, in_second) in combinations(by_source.items(), 2):
        if INPUT in (first, second):
            given, loaded = (in_first, in_second) if first == INPUT else (in_second, in_first)
            repeated = pieces[loaded[0]].history and _resends(call, keys, pieces, given, loaded)
        else:
            repeated = _load_the_same([keys[i] for i in in_first], [keys[i] for i in in_second])
        if repeated:
            known = {keys[index] for index in in_first}
            copies = [index for index in in_second if keys[index] in known]
            _report(call, prompt, "input" if INPUT in (first, second) else "providers", (first, second), copies)
            return
    _check_merged(call, prompt, by_source.get(INPUT, []))


def _load_the_same(first: list[int], second: list[int]) -> bool:
    if not set(pairwise(first)).isdisjoint(pairwise(second)):
        return True
    return set(first) <= set(second) or set(second) <= set(first)


def _resends(call: ModelCall, keys: list[int], pieces: list[Piece], given: list[int], loaded: list[int]) -> bool:
    """Whether the input repeats an exchange from the history. A repeated question alone was asked twice."""
    exchanges = set(pairwise(keys[index] for index in loaded))
    copies = Counter(keys[index] for index in given)
    return any(
        (keys[before], keys[index]) in exchanges
        and _not_said_again(call, pieces[index], keys[index], copies[keys[index]])
        for before, index in pairwise(given)
    )


def _not_said_again(call: ModelCall, piece: Piece, key: int, copies: int) -> bool:
    """Whether it is a reply that is sent more often than other agents have given it."""
    if piece.role != "assistant" or piece.with_call:
        return False
    said = call.run.said
    if call.run.task.resumed and key not in said.counts:
        return False  # said before a checkpoint, by an agent that is not known
    return piece.history or copies > said.times(key, but=call.executor) - said.counts.get(key, {}).get(None, 0)


def _check_merged(call: ModelCall, prompt: Prompt, given: list[int]) -> None:
    """Repeats within the input, as when branches that each carry the conversation are joined."""
    if call.run.task.has_past:
        return
    seen: Counter[int] = Counter()
    copies = []
    for index in given:
        key = prompt.keys[index]
        seen[key] += 1
        if 0 < call.run.said.times(key) < seen[key] and words.is_substantial(prompt.texts[index]):
            copies.append(index)
    if copies and not call.run.inherited:
        _report(call, prompt, "merge", (INPUT, INPUT), copies)


def _report(call: ModelCall, prompt: Prompt, how: str, sources: tuple[str, str], copies: "list[int] | range") -> None:
    run = call.run
    first, second = (
        {INPUT: "the agent's input", SERVICE: "the service-side conversation"}.get(source, f"the provider {source}")
        for source in sources
    )
    supply = (
        f"{first} holds the same messages twice" if how == "merge" else f"{first} and {second} supply the same messages"
    )
    cause = Cause(
        ("duplicate", run.instance.name, run.instance.built, how),
        f"{supply}, in what was built at {where(run.instance.built)}",
        _FIXES[how],
    )
    tokens = estimated_tokens(sum(len(prompt.texts[index]) for index in copies))
    report(
        *(run, "duplicate-history", f"{call.executor}.prompt", cause),
        executor=call.executor,
        wasted=tokens,
        estimated=True,
        sources=sources,
        detail=f"{len(copies):,} repeated, about {tokens:,} tokens, from {sources[0]} and {sources[1]}",
    )

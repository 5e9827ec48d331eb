"""duplicate-history: one model call holds a message more often than it was said."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations, compress, groupby, pairwise

from holdover.detect import words
from holdover.detect.findings import report, where
from holdover.detect.prompts import INPUT, ModelCall, Piece, Prompt, estimated_tokens
from holdover.detect.provenance import Origin
from holdover.detect.runs import Cause
from holdover.state import code

SERVICE = "service"

_FIXES = {
    "providers": "let one provider load the history, and give the others load_messages=False",
    "input": 'send only the new messages to an agent that has a session; between agents, use context_mode="last_agent"',
    "service": "send only the new messages along with a service id, or call the model with store=False",
    "stored": "save each message once: let one provider write to the store, and do not save what it saves",
    "merge": "drop the repeats where the conversations are merged",
}


def check(call: ModelCall, prompt: Prompt, held_by_service: tuple[int, ...]) -> None:
    """`held_by_service` has hashes of texts, and of adjacent pairs of them, that the continued conversation holds."""
    keys = prompt.keys
    if held_by_service and len(keys) > 1:
        _check_service(call, prompt, held_by_service)
    if len(set(keys)) == len(keys):
        return
    by_source = _by_source(prompt)
    for (first, in_first), (second, in_second) in combinations(by_source.items(), 2):
        if INPUT in (first, second):
            given, loaded = (in_first, in_second) if first == INPUT else (in_second, in_first)
            how, repeated = "input", prompt.piece(loaded[0]).history and _resends(call, prompt, given, loaded)
        else:
            how, repeated = "providers", _load_the_same(prompt, in_first, in_second)
        if repeated:
            known = {keys[index] for index in in_first}
            _report(call, prompt, how, (first, second), [index for index in in_second if keys[index] in known])
            return
    if not _check_merged(call, prompt, by_source.get(INPUT, [])):
        _check_replies(call, prompt)


def _by_source(prompt: Prompt) -> dict[str, list[int]]:
    """Where each source's texts are in the prompt."""
    found: dict[str, list[int]] = {}
    start = 0
    for source, stretch in groupby(prompt.sources()):
        end = start + len(list(stretch))
        if places := list(compress(range(start, end), prompt.texts[start:end])):
            found.setdefault(source, []).extend(places)
        start = end
    return found


def _check_service(call: ModelCall, prompt: Prompt, held: tuple[int, ...]) -> None:
    keys = prompt.keys
    exchanges = [at for at, pair in enumerate(pairwise(keys), 1) if hash(pair) in held]
    resent = [at for at in exchanges if _not_said_again(call, prompt.piece(at), keys[at], 1)]
    resent = resent or [at for at in exchanges if _said_once(call, keys[at])]
    resent = resent or [at for at, key in enumerate(keys) if key in held and _is_replayed(prompt.piece(at))]
    if not resent and keys[0] == held[0] and _asks_again_and_more(call, prompt, range(len(keys))):
        resent = [0]
    if resent:
        _report(call, prompt, "service", (prompt.piece(resent[0]).source, SERVICE), range(resent[-1] + 1))


def _said_once(call: ModelCall, key: int) -> bool:
    """Whether the whole task has said it just once, so that the service's copy is that one."""
    return not call.run.task.has_past and not call.run.inherited and call.run.said.times(key) == 1


def _is_replayed(piece: Piece) -> bool:
    return piece.history or piece.relayed


def _load_the_same(prompt: Prompt, in_first: list[int], in_second: list[int]) -> bool:
    first, second = ([prompt.keys[index] for index in places] for places in (in_first, in_second))
    first_is_history, second_is_history = (prompt.piece(places[0]).history for places in (in_first, in_second))
    if first_is_history and second_is_history:
        shares_exchange = not set(pairwise(first)).isdisjoint(pairwise(second))
        return shares_exchange or set(first) <= set(second) or set(second) <= set(first)
    # Any other provider may be showing examples or documents, and a user may happen to type one of those.
    if first_is_history or second_is_history:
        history, other, places = (first, second, in_second) if first_is_history else (second, first, in_first)
        return len(other) > 1 and set(pairwise(other)) <= set(pairwise(history)) and not _are_examples(prompt, places)
    return first == second and len(first) > 1 and any(prompt.piece(index).role == "assistant" for index in in_first)


def _are_examples(prompt: Prompt, places: list[int]) -> bool:
    """Whether the replies here were in a prompt before any model gave them."""
    replies = [at for at in places if words.is_substantial(prompt.texts[at]) and prompt.piece(at).role == "assistant"]
    return bool(replies) and not any(prompt.origin(prompt.keys[at]) for at in replies)


def _resends(call: ModelCall, prompt: Prompt, given: list[int], loaded: list[int]) -> bool:
    """Whether the input repeats the history. A repeated question alone was asked twice."""
    keys = prompt.keys
    if _saved_before_the_run(prompt, given[0], loaded):
        return True
    if len(given) == 1:
        return False
    history = [keys[index] for index in loaded]
    known, exchanges = set(history), set(pairwise(history))
    if any(keys[index] in known and prompt.piece(index).relayed for index in given):
        return True
    copies = Counter(keys[index] for index in given)
    return _resends_questions(call, prompt, given, loaded) or any(
        (keys[before], keys[index]) in exchanges
        and _not_said_again(call, prompt.piece(index), keys[index], copies[keys[index]])
        for before, index in pairwise(given)
    )


def _saved_before_the_run(prompt: Prompt, first_given: int, loaded: list[int]) -> bool:
    """Whether a history that does keep replies ends, unanswered, with the message that is being sent."""
    last = loaded[-1]
    return (
        last + 1 == first_given
        and prompt.keys[last] == prompt.keys[first_given]
        and prompt.piece(last).role == prompt.piece(first_given).role == "user"
        and not prompt.piece(last).with_call
        and any(prompt.piece(index).role == "assistant" for index in loaded)
        and _not_asked_again(prompt, loaded)
    )


def _not_asked_again(prompt: Prompt, loaded: list[int]) -> bool:
    """A user who got an empty reply asks again. An application that saves early doubles the earlier turns too."""
    origin = prompt.origin(prompt.keys[loaded[-1]])
    return bool(origin and not origin.repeated) or any(prompt.keys[a] == prompt.keys[b] for a, b in pairwise(loaded))


def _resends_questions(call: ModelCall, prompt: Prompt, given: list[int], loaded: list[int]) -> bool:
    """Whether the input opens with the history's first question, already answered, and goes on to a new one."""
    return (
        len(loaded) > 1
        and prompt.keys[given[0]] == prompt.keys[loaded[0]]
        and prompt.piece(loaded[1]).role == "assistant"
        and _asks_again_and_more(call, prompt, given)
    )


def _asks_again_and_more(call: ModelCall, prompt: Prompt, given: Sequence[int]) -> bool:
    run = call.run
    if run.said.times(prompt.keys[given[0]]) != 1 or run.inherited:
        return False
    if run.task.has_past and run.instance.form != "agent":
        return False  # the user may have said it again, and the workflow have added the rest
    first, *later = map(prompt.piece, given)
    asks_more = any(piece.role == "user" and piece.source == INPUT and not piece.with_call for piece in later)
    return first.role == "user" and first.source == INPUT and asks_more


def _not_said_again(call: ModelCall, piece: Piece, key: int, copies: int) -> bool:
    """Whether it is a reply that is sent more often than other agents have given it."""
    if piece.role != "assistant" or piece.with_call:
        return False
    said = call.run.said
    if call.run.task.resumed and key not in said.counts:
        return False  # said before a checkpoint, by an agent that is not known
    return piece.history or copies > said.times(key, but=call.executor) - said.counts.get(key, {}).get(None, 0)


def _check_merged(call: ModelCall, prompt: Prompt, given: list[int]) -> bool:
    """Repeats within the input, as when branches that each carry the conversation are joined."""
    if call.run.task.has_past or call.run.inherited:
        return False
    seen: Counter[int] = Counter()
    copies = []
    for index in given:
        key = prompt.keys[index]
        seen[key] += 1
        if 0 < call.run.said.times(key) < seen[key] and words.is_substantial(prompt.texts[index]):
            copies.append(index)
    if copies:
        _report(call, prompt, "merge", (INPUT, INPUT), copies)
    return bool(copies)


def _check_replies(call: ModelCall, prompt: Prompt) -> None:
    """Replies that a model gave once and that are there twice, as when a store saves each turn twice."""
    once = {key for key, count in Counter(prompt.keys).items() if count > 1 and _given_once(call, prompt.origin(key))}
    first: dict[int, Piece] = {}
    copies: dict[int, tuple[Piece, Piece]] = {}
    for index, key in enumerate(prompt.keys) if once else ():
        if key in once and (piece := prompt.piece(index)).role == "assistant" and not piece.with_call:
            if key in first:
                copies[index] = first[key], piece
            first.setdefault(key, piece)
    if copies:
        sources = tuple(piece.source for piece in copies[min(copies)])
        if sources[0] == sources[1]:
            how = "merge" if sources[0] == INPUT else "stored"
        else:
            how = "input" if INPUT in sources else "providers"
        _report(call, prompt, how, (sources[0], sources[1]), list(copies))


def _given_once(call: ModelCall, origin: Origin | None) -> bool:
    # Another process may have given a stock reply to this conversation too, but not a distinctive one.
    return bool(
        origin and origin.from_model and origin.distinctive and not origin.repeated and origin.is_of(call.run.task)
    )


def _report(call: ModelCall, prompt: Prompt, how: str, sources: tuple[str, str], copies: Sequence[int]) -> None:
    sources = (code.shown_id(sources[0]), code.shown_id(sources[1]))
    run = call.run
    first, second = (
        {INPUT: "the agent's input", SERVICE: "the service-side conversation"}.get(source, f"the provider {source}")
        for source in sources
    )
    supply = (
        f"{first} holds the same messages twice"
        if first == second
        else f"{first} and {second} supply the same messages"
    )
    cause = Cause(
        ("duplicate", run.instance.name, run.instance.built, how),
        f"{supply}, in what was built at {where(run.instance.built)}",
        _FIXES[how],
    )
    tokens = estimated_tokens(sum(len(prompt.texts[index]) for index in copies))
    report(
        run,
        "duplicate-history",
        f"{call.executor}.prompt",
        cause,
        executor=call.executor,
        wasted=tokens,
        estimated=True,
        sources=sources,
        detail=f"{len(copies):,} repeated, about {tokens:,} tokens, from {sources[0]} and {sources[1]}",
    )

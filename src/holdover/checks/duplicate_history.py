"""duplicate-history: a model call holds a text more often than its task has said it."""

from collections import Counter
from collections.abc import Callable
from itertools import compress, count, pairwise
from typing import NamedTuple

from holdover.checks.evidence import Cause, Evidence
from holdover.prompts import INPUT, INSTRUCTIONS, Piece, Prompt, estimated_tokens
from holdover.trackers.said import MOST_TEXTS, Said, newest

SERVICE = "service"

_LONG = 24  # characters; a shorter text may be there twice by chance
_LONG_EXCHANGE = 40
_HELD = Piece("", SERVICE, history=True)


class _Repeat(NamedTuple):
    code: str
    sources: tuple[str, str]
    copies: int
    characters: int


def check(
    prompt: Prompt, said: Said, executor: str, *, form: str, inherited: bool, shown: Callable[[str], str]
) -> Evidence | None:
    if inherited:  # the copies may be another task's, which has a finding of its own
        return None
    repeat = _repeated(prompt, said) or _pasted(prompt, said)
    if repeat is None:
        return None
    # A declarative workflow's engine makes its agents' input.
    code = "framework" if form == "declarative" and repeat.code == "merge" else repeat.code
    first, second = sources = tuple(map(shown, repeat.sources))
    tokens = estimated_tokens(repeat.characters)
    return Evidence(
        "duplicate-history",
        f"{executor}.prompt",
        Cause(f"duplicate-{code}"),
        executor,
        f"{repeat.copies:,} repeated, about {tokens:,} tokens, from {first} and {second}",
        tokens=tokens,
        estimated=True,
        sources=sources,
    )


def _repeated(prompt: Prompt, said: Said) -> _Repeat | None:
    held = said.held(prompt.service_id)
    keys = [*held, *prompt.keys] if held else prompt.keys
    if len(set(keys)) == len(keys):
        return None
    times = said.times
    extra = {key: copies for key, copies in Counter(keys).items() if copies > 1 and copies > times.get(key, 0)}
    if prompt.last_key in extra and not _follows_itself(prompt):
        del extra[prompt.last_key]  # whatever comes last is being said now, perhaps again
    if not extra or said.cleared == (digest := hash(tuple(extra.items()))):
        return None
    suspect = any(map(times.get, extra)) or not _in_one_transcript(prompt, extra)
    repeat = _Copies(prompt, keys, extra, times).repeat() if suspect else None
    if repeat is None:
        said.cleared = digest
    return repeat


def _in_one_transcript(prompt: Prompt, extra: dict[int, int]) -> bool:
    """Whether all the copies are in the input, or in one history. It spares a long prompt a closer look."""
    places = list(compress(count(), map(extra.__contains__, prompt.keys)))
    sources = set(compress(prompt.sources(), map(extra.__contains__, prompt.keys)))
    return len(sources) <= 1 and not (places and prompt.piece(places[0]).is_reference)


def _follows_itself(prompt: Prompt) -> bool:
    """Whether the last message comes straight after its own copy, as when it was saved before the run."""
    last = next(at for at in reversed(range(len(prompt.keys))) if prompt.keys[at] == prompt.last_key)
    return (
        last > 0
        and prompt.keys[last - 1] == prompt.keys[last]
        and prompt.piece(last - 1).role == prompt.piece(last).role
    )


class _Copies:
    """The texts that a call holds more often than they are known to have been said, and where they are."""

    def __init__(self, prompt: Prompt, keys: list[int], extra: dict[int, int], times: dict[int, int]) -> None:
        self._keys, self._times = keys, times
        self._texts = dict(zip(prompt.keys, prompt.texts, strict=True))
        self._pieces = [_HELD] * (len(keys) - len(prompt.keys)) + list(map(prompt.piece, range(len(prompt.keys))))
        self._places: dict[int, list[int]] = {}
        for at, key in enumerate(keys):
            if key in extra and self._texts.get(key):
                self._places.setdefault(key, []).append(at)
        self._histories = [at for at, piece in enumerate(self._pieces) if piece.history]
        self._unheard = [
            at
            for at, (key, piece) in enumerate(zip(keys, self._pieces, strict=True))
            if key not in times and self._texts.get(key) and piece.role in ("user", "assistant")
            if not piece.is_reference
        ]

    def repeat(self) -> _Repeat | None:
        """All the spare copies, if there is a pair of texts that is there twice, or one text that is enough."""
        found = {key: repeat for key, places in self._places.items() if (repeat := self._explain(key, places))}
        pairs = Counter(pairwise(key for key in self._keys if key in found or self._times.get(key)))
        paired = {key: after for (key, after), copies in pairs.items() if copies > 1 and after in found}
        for key, repeat in found.items():
            if (key in paired and self._is_enough(key, paired[key], repeat)) or self._stands_alone(key, repeat):
                copies, characters = zip(*(each[2:] for each in found.values()), strict=True)
                return repeat._replace(copies=sum(copies), characters=sum(characters))
        return None

    def _explain(self, key: int, places: list[int]) -> _Repeat | None:
        """How the copies of one text got there, unless they may be innocent."""
        pieces = [self._pieces[at] for at in places]
        loaded = Counter(piece.source for piece in pieces if piece.history)
        sources = (pieces[0].source, pieces[-1].source)
        if len(loaded) > 1 and SERVICE not in loaded:
            code, needed = "providers", len(places) - loaded.total() + max(loaded.values())
            sources = (next(iter(loaded)), next(reversed(loaded)))
        elif needed := self._times.get(key, 0):
            # A turn that another process served may have said it again, and would have said something new as well.
            end = places[-1] + (pieces[-1].role == "user")
            if any(places[0] < at <= end for at in self._unheard):
                return None
            code = _route(*sources)
        elif added := self._saved_addition(places):
            code, needed = "framework" if added == INPUT else "context", 1
            sources = (self._pieces[self._histories[-1]].source, added)
        else:
            return None
        spare = len(places) - needed
        sources = sources[::-1] if sources[0] == SERVICE else sources
        return _Repeat(code, sources, spare, spare * len(self._texts[key]))

    def _saved_addition(self, places: list[int]) -> str | None:
        """The source that adds this text to each call, if the history has kept it from an earlier call."""
        pieces, histories = self._pieces, self._histories
        saved = [at for at in places if pieces[at].history]
        if added := [at for at in places if pieces[at].is_reference and not pieces[at].with_call]:
            # A saved message may still name its provider. If it does not, no reply to it or from it marks it as a turn.
            apart = any(added[0] < at < added[-1] for at in histories)
            unanswered = any(all(piece.role != "assistant" for piece in pieces[at : at + 2]) for at in saved)
            return pieces[added[-1]].source if apart or unanswered else None
        # Only compaction puts messages of its own among a history's.
        inserted = saved and any(histories[0] < at < histories[-1] and not pieces[at].history for at in places)
        return INPUT if inserted else None

    def _is_enough(self, key: int, after: int, repeat: _Repeat) -> bool:
        """Another process may have served one exchange once more: a short one at any time, or any a while later."""
        if repeat.code != "stored":
            return True
        first, *_, last = self._places[key]
        asked_again = len(self._places) == 2 and not {key, after}.issuperset(self._keys[first:last])
        return not asked_again and len(self._texts[key]) + len(self._texts[after]) >= _LONG_EXCHANGE

    def _stands_alone(self, key: int, repeat: _Repeat) -> bool:
        """Whether its copies are enough, with no other text repeated along with it."""
        places = self._places[key]
        if len(self._texts[key]) < _LONG:
            return False
        if repeat.code in ("context", "framework"):
            return True
        if repeat.code == "stored":  # each agent on a session saves its question, and a cache gives a reply again
            return any(first + 1 == second for first, second in pairwise(places))
        # A provider may recall one message, or have a stock sentence in common with another.
        return key in self._times and not any(self._pieces[at].is_reference for at in places)


def _route(first: str, second: str) -> str:
    if first == SERVICE:
        return "service"
    if first == second:
        return "merge" if first == INPUT else "stored"
    return "input" if INPUT in (first, second) else "providers"


def _pasted(prompt: Prompt, said: Said) -> _Repeat | None:
    """A message that holds the end of a recent question and then the start of its reply, beside both."""
    keys, texts = prompt.keys, prompt.texts
    for exchange in said.exchanges.values():
        try:
            reply_at, question_at = map(keys.index, exchange)
        except ValueError:
            continue
        reply = texts[reply_at].strip()[:60].partition("\n")[0]
        question = texts[question_at].strip()[-60:].rpartition("\n")[2]
        if len(question) + len(reply) < _LONG_EXCHANGE:
            continue
        for at in newest(prompt):
            start = texts[at].rfind(reply)
            if start < 0 or texts[at].find(question, 0, start) < 0:
                continue
            piece = prompt.piece(at)
            # A model may quote or fetch what it likes, and instructions are where a memory keeps its notes.
            if piece.role != "assistant" and not piece.with_call and piece != INSTRUCTIONS:
                pasted = [len(text) for text in set(texts[-MOST_TEXTS:]) if text != texts[at] and text in texts[at]]
                characters = min(max(sum(pasted), len(question) + len(reply)), len(texts[at]))
                return _Repeat("pasted", (prompt.piece(reply_at).source, piece.source), max(len(pasted), 2), characters)
    return None

"""The latest turns under each session id that the program chose, to tell when two owners' turns are in one history."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from holdover.owners import Stamp
from holdover.prompts import Prompt, Reply
from holdover.recent import Recent

_MOST_SESSIONS = 1_000
_MOST_OWNERS = 64  # of one id, as when each tenant numbers its chats from one
TURNS = 4
_MOST_PIECES = 200


class Turn(NamedTuple):
    """A question and its answer, as they stand in a prompt."""

    key: int
    at: int
    characters: int


class _Session(Struct, gc=False):
    turns: tuple[tuple[int, Stamp], ...] = ()
    by_owner: dict[int, tuple[int, ...]] = {}


class Histories:
    def __init__(self) -> None:
        self._sessions: Recent[int, _Session] = Recent(_MOST_SESSIONS)

    def note(self, session: str, stamp: Stamp, prompt: Prompt, reply: Reply) -> int | None:
        """Returns the turn's key, if the reply ends a turn."""
        if not reply.texts or reply.pieces[-1].with_call:
            return None
        asked = next((at for at in _backwards(prompt) if _is_said(prompt, at, "user")), None)
        if asked is None:
            return None
        known, key = self._sessions.get(hash(session)) or _Session(), _key(prompt.texts[asked], reply.texts[-1])
        self._sessions.put(hash(session), known)
        known.turns = (*known.turns[1 - TURNS :], (key, stamp))
        known.by_owner[_owner(stamp)] = (*known.by_owner.pop(_owner(stamp), ())[1 - TURNS :], key)
        if len(known.by_owner) > _MOST_OWNERS:
            del known.by_owner[next(iter(known.by_owner))]
        return key

    def others_in(self, session: str, stamp: Stamp, prompt: Prompt) -> list[tuple[Stamp, Turn]]:
        known = self._sessions.get(hash(session))
        if known is None or not any(stamp.task.crosses(owner.task) for _, owner in known.turns):
            return []
        return others_turns(last_turns(prompt), known.turns, known.by_owner.get(_owner(stamp), ()), stamp)


def others_turns(
    loaded: list[Turn], turns: Sequence[tuple[int, Stamp]], own: tuple[int, ...], stamp: Stamp
) -> list[tuple[Stamp, Turn]]:
    """Other owners' turns, if the history ends as the id's turns do, and not as this owner's alone do."""
    loaded = loaded[max(len(loaded) - len(turns), 0) :]
    keys, expected = tuple(turn.key for turn in loaded), turns[len(turns) - len(loaded) :]
    if keys != tuple(key for key, _ in expected) or keys == own[-len(keys) :]:
        return []
    return [(owner, turn) for (_, owner), turn in zip(expected, loaded, strict=True) if stamp.task.crosses(owner.task)]


def _key(question: str, answer: str) -> int:
    """The same in every process."""
    return xxh3_64_intdigest(f"{question}\0{answer}".encode(errors="surrogatepass"))


def _owner(stamp: Stamp) -> int:
    return hash((stamp.task.tenant, stamp.task.user))


def last_turns(prompt: Prompt) -> list[Turn]:
    turns, answer = deque[Turn](), None
    for at in _backwards(prompt):
        if len(turns) == TURNS:
            break
        if not prompt.piece(at).history:
            continue
        if answer is None and _is_said(prompt, at, "assistant"):
            answer = prompt.texts[at]
        elif answer is not None and _is_said(prompt, at, "user"):
            turns.appendleft(Turn(_key(prompt.texts[at], answer), at, len(prompt.texts[at]) + len(answer)))
            answer = None
    return list(turns)


def _backwards(prompt: Prompt) -> range:
    return range(len(prompt.keys))[: -_MOST_PIECES - 1 : -1]


def _is_said(prompt: Prompt, at: int, role: str) -> bool:
    piece = prompt.piece(at)
    return piece.role == role and not piece.with_call and not piece.is_reference

"""The latest turns under each session id that the program chose, to tell when two owners' turns are in one history."""

from collections import deque
from typing import NamedTuple

from cachetools import LRUCache
from msgspec import Struct

from holdover.owners import Stamp
from holdover.prompts import Prompt, Reply

_MOST_SESSIONS = 4_000
_MOST_OWNERS = 64  # of one id, as when each tenant numbers its chats from one
_TURNS = 4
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
        self._sessions: LRUCache[int, _Session] = LRUCache(_MOST_SESSIONS)

    def note(self, session: str, stamp: Stamp, prompt: Prompt, reply: Reply) -> None:
        if not reply.texts or reply.pieces[-1].with_call:
            return
        asked = next((at for at in _backwards(prompt) if _is_said(prompt, at, "user")), None)
        if asked is not None:
            known, key = (
                self._sessions.setdefault(hash(session), _Session()),
                hash((prompt.keys[asked], reply.texts[-1])),
            )
            known.turns = (*known.turns[1 - _TURNS :], (key, stamp))
            known.by_owner[_owner(stamp)] = (*known.by_owner.pop(_owner(stamp), ())[1 - _TURNS :], key)
            if len(known.by_owner) > _MOST_OWNERS:
                del known.by_owner[next(iter(known.by_owner))]

    def others_in(self, session: str, stamp: Stamp, prompt: Prompt) -> list[tuple[Stamp, Turn]]:
        """Other owners' turns, if the history ends as the id's turns do, and not as this owner's alone do."""
        known = self._sessions.get(hash(session))
        if known is None or not any(stamp.task.crosses(owner.task) for _, owner in known.turns):
            return []
        loaded = _last_turns(prompt, len(known.turns))
        keys, expected = tuple(turn.key for turn in loaded), known.turns[len(known.turns) - len(loaded) :]
        if keys != tuple(key for key, _ in expected) or keys == known.by_owner.get(_owner(stamp), ())[-len(keys) :]:
            return []
        return [
            (owner, turn) for (_, owner), turn in zip(expected, loaded, strict=True) if stamp.task.crosses(owner.task)
        ]


def _owner(stamp: Stamp) -> int:
    return hash((stamp.task.tenant, stamp.task.user))


def _last_turns(prompt: Prompt, most: int) -> deque[Turn]:
    turns, answer = deque[Turn](), None
    for at in _backwards(prompt):
        if len(turns) == most or not prompt.piece(at).history:
            continue
        if answer is None and _is_said(prompt, at, "assistant"):
            answer = prompt.texts[at]
        elif answer is not None and _is_said(prompt, at, "user"):
            turns.appendleft(Turn(hash((prompt.keys[at], answer)), at, len(prompt.texts[at]) + len(answer)))
            answer = None
    return turns


def _backwards(prompt: Prompt) -> range:
    return range(len(prompt.keys))[: -_MOST_PIECES - 1 : -1]


def _is_said(prompt: Prompt, at: int, role: str) -> bool:
    piece = prompt.piece(at)
    return piece.role == role and not piece.with_call and not piece.is_reference

"""How often each task has said each text, and what its service-side conversations hold. Only hashes are kept."""

from array import array
from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from holdover.owners import Task
from holdover.prompts import Prompt, Reply
from holdover.recent import Recent

K = TypeVar("K")
V = TypeVar("V")

MOST_TEXTS = 128  # of one task
MOST_ENTRIES = 16_000  # of all tasks, at about 110 bytes each
MOST_SERVICE_IDS = 1_000
_ENTRIES_FOR_A_TASK = 8  # what an empty one weighs
_MOST_SPEAKERS = 4
_MOST_HELD = 16  # the latest texts of a service-side conversation


class Transcripts:
    def __init__(self) -> None:
        self.tasks: Recent[int, Said] = Recent(MOST_ENTRIES)
        self.held: Recent[str, array[int]] = Recent(MOST_SERVICE_IDS)

    def of(self, task: Task, parent: "Said | None") -> "Said":
        if parent:
            return parent
        name = hash((task.tenant, task.user, task.conversation or task.session or task.id))
        return self.tasks.get(name) or Said(self, name)


class Said:
    """The latest texts of one task.

    Its earlier turns may have been forgotten, or served by another process. So whenever a text is said,
    the copies that the prompt already held are taken as said too.
    """

    __slots__ = ("_last_received", "_name", "_question", "_transcripts", "cleared", "exchanges", "times")

    def __init__(self, transcripts: Transcripts, name: int) -> None:
        self._transcripts = transcripts
        self._name = name
        self._last_received: int | None = None
        self._question = 0  # while the model calls tools to answer it
        self.times: dict[int, int] = {}  # 0 for a text that the program made up and put last in a prompt
        self.exchanges: dict[
            str, tuple[int, int]
        ] = {}  # by speaker: its latest reply in its own words, and the question
        self.cleared = 0  # stands for the repeats that were last found to be harmless

    def received(self, texts: Sequence[str]) -> None:
        if not texts:
            return
        keys = list(map(hash, texts))
        # A caller that sends its previous message again before a new one is resending, not saying it anew.
        resends = self._last_received in keys[:-1]
        self._last_received = keys[-1]
        copies = Counter(keys)
        for key in dict.fromkeys(keys[-MOST_TEXTS:]):
            before = self.times.get(key, 0)
            self._set(key, max(before + (key == keys[-1]), copies[key]) if resends else before + copies[key])

    def replied(self, reply: Reply, speaker: str, prompt: Prompt) -> None:
        held = self.held(prompt.service_id)
        turn = []
        if (asked := prompt.last_key) is not None:
            # The program may put a question again.
            before = self.times.get(asked, 0)
            self._set(asked, before and max(before, held.count(asked) + prompt.keys.count(asked)))
            turn.append(asked)
            self._question = self._question or asked
        for text, piece in zip(reply.texts, reply.pieces, strict=True):
            key = hash(text)
            self._set(key, max(self.times.get(key, 0), prompt.keys.count(key)) + 1)
            turn.append(key)
            if not piece.with_call:
                self.exchanges.pop(speaker, None)
                if not any(text in prompt.texts[at] for at in newest(prompt)):
                    _put(self.exchanges, speaker, (key, self._question), _MOST_SPEAKERS)
        if not any(piece.with_call for piece in reply.pieces):
            self._question = 0
        if service_id := reply.service_id or prompt.service_id:
            self._transcripts.held.put(service_id, array("q", [*held, *turn][-_MOST_HELD:]))
        # Only now, so that runs that call no model take no room.
        self._transcripts.tasks.put(self._name, self, _ENTRIES_FOR_A_TASK + len(self.times))

    def held(self, service_id: str | None) -> Sequence[int]:
        """The latest questions and replies that the service adds to a call with this id."""
        return (service_id and self._transcripts.held.get(service_id)) or ()

    def _set(self, key: int, times: int) -> None:
        _put(self.times, key, times, MOST_TEXTS)


def newest(prompt: Prompt) -> list[int]:
    """Where a prompt has what was added for this call: before and after the history."""
    places = range(len(prompt.texts))
    return [*places[:4], *places[4:][-8:]]


def _put(table: dict[K, V], key: K, value: V, most: int) -> None:
    table.pop(key, None)
    table[key] = value
    if len(table) > most:
        del table[next(iter(table))]

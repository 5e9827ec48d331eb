"""Whose conversations and responses the model service holds."""

import time

from msgspec import Struct

from holdover.owners import Stamp, Task
from holdover.prompts import Prompt, Reply, estimated_tokens
from holdover.recent import Recent

MOST_IDS = 4_000
RESPONSE = "resp_"
_MOST_OWNERS = 8
_MOST_SPEAKERS = 64


class Conversation(Struct, gc=False):
    """A conversation, or a response with the chain that led to it."""

    owners: tuple[Stamp, ...]  # several only if a service gave one id out twice
    executor: str
    since: float
    issued: bool  # a reply gave it out, as opposed to the program choosing it
    tokens: int = 0
    estimated: bool = False
    speakers: tuple[tuple[Stamp, int], ...] = ()  # each task whose turns it holds, with their tokens; the latest last

    def others_than(self, task: Task) -> list[tuple[Stamp, int]]:
        if task.past_unknown and task.tenant is None:  # the checkpoint that it resumes may be any of theirs
            return []
        return [(stamp, tokens) for stamp, tokens in self.speakers if not task.includes(stamp.task)]


class ServiceIds:
    def __init__(self) -> None:
        self._known: Recent[int, Conversation] = Recent(MOST_IDS)

    def get(self, service_id: str | None) -> Conversation | None:
        return self._known.get(hash(service_id)) if service_id else None

    def issued_to(self, service_id: str | None) -> Stamp | None:
        """A caller who hands such an id back in a session is going on with that run's task."""
        known = self.get(service_id)
        return known.owners[-1] if known and known.issued else None

    def add(self, service_id: str, stamp: Stamp, executor: str, *, issued: bool) -> Conversation:
        known = self.get(service_id)
        owners = (*known.owners[1 - _MOST_OWNERS :], stamp) if known else (stamp,)
        added = Conversation(owners, executor, time.time(), issued)
        self._known.put(hash(service_id), added)
        return added

    def note_reply(self, prompt: Prompt, reply: Reply, stamp: Stamp, executor: str) -> list[str]:
        """Returns the ids that the service has just given out."""
        new = []
        before = now = self.get(prompt.service_id)
        others = before.others_than(stamp.task)[1 - _MOST_SPEAKERS :] if before else []
        if reply.service_id and reply.service_id != prompt.service_id:
            now = self.add(reply.service_id, stamp, executor, issued=True)
            now.since = before.since if before else now.since
            new.append(reply.service_id)
        response = reply.response_id or ""
        if reply.service_id and response != reply.service_id and response.startswith(RESPONSE):
            self.add(response, stamp, executor, issued=True)  # stored as well as its conversation
            new.append(response)
        if now:
            sent = reply.input_tokens or (before.tokens if before else 0) + estimated_tokens(
                sum(map(len, prompt.texts))
            )
            now.tokens = sent + (reply.output_tokens or estimated_tokens(sum(map(len, reply.texts))))
            if len(now.owners) == 1:  # an id that was given out twice may stand for two conversations
                now.speakers = (*others, (stamp, max(now.tokens - sum(tokens for _, tokens in others), 0)))
            now.estimated = not reply.input_tokens
        return new

"""service-carryover: a model call continues a service-side conversation that belongs to another task."""

import time
from dataclasses import dataclass

from cachetools import LRUCache

from holdover import privacy
from holdover.detect import contract_breach, failed_reset
from holdover.detect.findings import report, task_name, where
from holdover.detect.prompts import ModelCall, Reply, estimated_tokens
from holdover.detect.runs import Cause, Inherited
from holdover.detect.tasks import Stamp, Task, worst
from holdover.records import ServiceObject

MOST_IDS = 20_000
_RESPONSE = "resp_"
_MOST_EXCHANGES = 8
_MOST_OWNERS = 8


@dataclass(slots=True)
class _Stored:
    """A conversation or a response on the service."""

    owners: tuple[Stamp, ...]  # several only if a service gave one id out twice
    executor: str
    since: float
    issued: bool  # a reply gave it out, as opposed to the program choosing it
    # Of its first turn and its latest ones: the hash of the last text sent, and of that paired with the reply.
    exchanges: tuple[int, ...] = ()
    tokens: int = 0
    estimated: bool = False


class ServiceIds:
    def __init__(self) -> None:
        self._stored: LRUCache[int, _Stored] = LRUCache(MOST_IDS)

    def task_of(self, service_id: str) -> Task | None:
        """The task that was given this id. A caller who hands it back in a session is resuming that task."""
        stored = self._stored.get(hash(service_id))
        return stored.owners[-1].task if stored and stored.issued else None

    def check(self, call: ModelCall, service_id: str) -> tuple[int, ...]:
        """Checks an id that is about to be sent, and returns the exchanges that the service holds under it."""
        run, call.service_key = call.run, hash(service_id)
        stored = self._stored.get(call.service_key)
        if stored is None:
            stored = self._first_seen(call, service_id, issued=False)
            # A stream that was dropped half-way gave its id to a session, but no reply to be noted.
            state = _holding(call)
            if state and len(state.text_keys) == 1 and not run.task.includes(state.writer.task):
                stored.owners, stored.estimated = (state.writer,), True
                _report(call, stored, state.writer)
            return ()
        if any(run.task.includes(owner.task) for owner in stored.owners):
            failed_reset.check_service(call, stored.since, stored.tokens)
        elif not run.permits(stored.owners[-1].task) and not (run.task.past_unknown and run.task.tenant is None):
            _report(call, stored, worst(stored.owners[-1:], run.task))
        return stored.exchanges

    def note_reply(self, call: ModelCall, reply: Reply) -> None:
        before = self._stored.get(call.service_key) if call.service_key is not None else None
        stored = before
        if reply.service_id and hash(reply.service_id) != call.service_key:
            stored = self._first_seen(call, reply.service_id, issued=True)
            if before:  # a response holds the whole chain that led to it
                stored.since, stored.exchanges = before.since, before.exchanges
        if stored is None:
            return
        response_id = reply.response_id or ""
        if reply.service_id and response_id != reply.service_id and response_id.startswith(_RESPONSE):
            self._first_seen(call, response_id, issued=True)  # stored as well as its conversation
        said = next((text for text, piece in zip(reply.texts, reply.pieces, strict=True) if piece.form == "text"), None)
        if said and call.last_key is not None:
            first, later = stored.exchanges[:2], stored.exchanges[2:]
            latest = (call.last_key, hash((call.last_key, hash(said))))
            stored.exchanges = (*first, *(*later, *latest)[2 * (1 - _MOST_EXCHANGES) :])
        sent = reply.input_tokens or (before.tokens if before else 0) + estimated_tokens(call.characters)
        stored.tokens = sent + (reply.output_tokens or estimated_tokens(sum(map(len, reply.texts))))
        stored.estimated = not reply.input_tokens

    def _first_seen(self, call: ModelCall, service_id: str, *, issued: bool) -> _Stored:
        run, now = call.run, time.time()
        known = self._stored.get(hash(service_id))
        owners = (*known.owners[1 - _MOST_OWNERS :], run.stamp) if known else (run.stamp,)
        stored = self._stored[hash(service_id)] = _Stored(owners, call.executor, now, issued)
        shown = issued or privacy.looks_service_issued(service_id)
        run.outbox.append(
            ServiceObject(
                time=now,
                workflow=run.instance.name,
                run=run.stamp.run,
                task=task_name(run.stamp),
                id=service_id if shown else privacy.digest(service_id),
                digested=not shown,
                object="response" if service_id.startswith(_RESPONSE) else "conversation",
                tenant=run.task.tenant,
            )
        )
        contract_breach.service_object(run)
        return stored


def _holding(call: ModelCall) -> Inherited | None:
    return next((each for each in call.run.inherited if call.service_key in each.text_keys), None)


def _report(call: ModelCall, stored: _Stored, writer: Stamp) -> None:
    run = call.run
    if state := _holding(call):
        path, cause = state.path, state.cause
    else:
        path = f"{call.executor}.options.conversation_id"
        cause = Cause(
            ("service", run.instance.name),
            f"what was built at {where(run.instance.built)} sends one conversation or response id for several tasks",
            "keep the id in each task's own session and out of default_options, "
            "or name the conversation with holdover.scope(...)",
        )
    counts = report(
        run,
        "service-carryover",
        path,
        cause,
        executor=call.executor,
        writer=writer,
        written_by=stored.executor,
        wasted=stored.tokens,
        estimated=stored.estimated,
        detail=f"the service adds about {stored.tokens:,} tokens of it in {call.executor}",
    )
    if counts:
        contract_breach.carried(run, path, cause, writer)

"""The store as the engine sees it. These methods run inside the program's runs, so they only add to a queue."""

import asyncio
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from itertools import islice

from msgspec.structs import replace

from holdover import health
from holdover.checks.evidence import Evidence
from holdover.engine.core import Engine
from holdover.engine.runs import Run
from holdover.engine.sharing import Literals
from holdover.errors import ConfigError
from holdover.events import OutputSent, PromptSent, Supplier
from holdover.prompts import Piece, Prompt
from holdover.recent import Recent
from holdover.records import RunRecord
from holdover.store import facts, server
from holdover.store.courier import Courier
from holdover.store.looks import Account, Look
from holdover.text import Match, words
from holdover.text.origins import Origin
from holdover.text.page import CALLER, Shown
from holdover.text.search import Searched
from holdover.trackers import histories
from holdover.trackers.service_ids import Conversation

_SETTLE_SECONDS = 2.0
_ITEM_BYTES, _WORD_BYTES = 500, 50
_STREAMED_CHARACTERS = 600  # more than a blocked stream holds back
_MOST_CACHED, _CACHED_SECONDS, _MOST_LITERALS = 500, 60, 2_000


class SharedStore:
    def __init__(self, engine: Engine, *, strict: bool) -> None:
        """Without `strict`, a store that cannot be used is logged and counted, and leaves every run unchecked."""
        self._engine, self._usable = engine, True
        try:
            server.check(engine.settings)
        except ConfigError as error:
            if strict:
                raise
            self._usable = False
            health.failed("config", f"runs are unchecked, because of {error}")
        self._courier = Courier(engine, usable=self._usable)
        self._accounts: dict[Run, Account] = {}
        # The thread may not touch the program, so what it may need of that is read beforehand.
        self._literals: Recent[Hashable, tuple[str, ...]] = Recent(_MOST_CACHED)
        self._suppliers: Recent[Hashable, Supplier] = Recent(_MOST_CACHED)

    def start(self) -> None:
        """A contract that blocks needs the connection for its very first run."""
        if any(contract.on_leak == "block" for contract in self._engine.settings.workflow.values()):
            self._courier.wake()

    def forked(self) -> None:
        """What is queued is the parent's to send, and its thread is gone."""
        self._courier = Courier(self._engine, usable=self._usable)
        for account in self._accounts.values():
            account.looks, account.losses = {}, 0

    def settle(self) -> None:
        self._courier.settle(_SETTLE_SECONDS)

    def settle_among_workers(self) -> None:
        self._courier.linger()  # workers are stopped together, and the others have queues too
        self.settle()

    def close(self) -> None:
        self._courier.close()

    def started(self, run: Run, deliver: Callable[[], None], *, names_service_id: bool) -> None:
        parent = self._accounts.get(run.parent) if run.parent else None
        handed_in = names_service_id or bool(parent and parent.names_service_id)
        tables = self._engine.inspector.index.tables
        tables.leaves_past = not (self._courier.down or tables.unlimited)
        self._accounts[run] = Account(run.verdict, deliver, self._courier.losses, handed_in)

    def read_literals(self, run: Run, literals: Literals) -> None:
        key = _key(run)
        if (known := self._literals.get(key)) is None:
            known = tuple(islice(literals(), _MOST_LITERALS))
            self._literals.put(key, known)
        self._accounts[run].literals = known

    def filed(self, origin: Origin, said: list[bytes], pasteable: bool) -> None:
        self._courier.tell(facts.Said(origin, said, pasteable, time.time()), _ITEM_BYTES + _WORD_BYTES * len(said))
        if origin.kind != "input" and origin.owner.task.enforced:  # another process may be about to ask
            self._courier.wake(hurry=True)

    def published(self, texts: list[str]) -> None:
        lines = [line for text in texts for line in words.lines(text)]
        self._courier.tell(facts.Public(lines), _ITEM_BYTES + sum(map(len, texts)))

    def turn_taken(self, run: Run, session: str, key: int) -> None:
        self._courier.tell(facts.Turn(session, key, run.info.stamp, time.time()), _ITEM_BYTES + len(session))

    def service_id(self, run: Run, service_id: str, known: Conversation, event: PromptSent | None = None) -> None:
        """With the `event`, a call goes on with an id that this process has not met."""
        fact = facts.ServiceId(
            service_id, "chosen" if event else "issued", run.info.stamp, known.executor, known.tokens, time.time()
        )
        self._courier.tell(fact, _ITEM_BYTES + len(service_id))
        if event and (look := self._look(run, event.executor, self._detached(run, event, {}))):
            look.service = known
            self._courier.ask(look)

    def prompt(
        self, run: Run, event: PromptSent, session: str | None, matches: list[Match], found: list[Evidence]
    ) -> list[Evidence]:
        searched, run.text.searched = run.text.searched, None
        if searched is None:
            return found
        pieces = {each.at: each.piece for each in searched.shown}
        turns = histories.last_turns(event.prompt) if session and any(each.history for each in pieces.values()) else []
        pieces |= {turn.at: event.prompt.piece(turn.at) for turn in turns}
        if (look := self._look(run, event.executor, self._detached(run, event, pieces))) is None:
            return found
        look.session, look.turns, look.size = session, turns, look.size + 40 * len(event.prompt.keys)
        self._file_again(searched)
        return self._ask(run, look, searched, matches, found)

    def output(self, run: Run, event: OutputSent, matches: list[Match], found: list[Evidence]) -> list[Evidence]:
        searched, run.text.searched = run.text.searched, None
        if searched is None or (look := self._look(run, event.executor or run.info.instance.name, None)) is None:
            return found
        look.relayed = event.relayed
        return self._ask(run, look, searched, matches, found)

    @health.guarded
    def piece(self, run: Run, executor: str | None, text: str) -> None:
        with self._engine.lock:
            if look := self._look(run, executor or run.info.instance.name, None):
                look.account.streamed = (look.account.streamed + text)[-_STREAMED_CHARACTERS - len(text) :]
                shown = [Shown(0, look.account.streamed, Piece(CALLER))]
                self._ask(run, look, run.text.as_searched(shown, [], publish=False), [], [])

    def _look(self, run: Run, executor: str, prompt: PromptSent | None) -> Look | None:
        account, tables = self._accounts.get(run), self._engine.inspector.index.tables
        return Look(account, time.time(), executor, prompt, tables, _ITEM_BYTES) if account else None

    def _ask(
        self, run: Run, look: Look, searched: Searched, matches: list[Match], found: list[Evidence]
    ) -> list[Evidence]:
        look.searched, look.local = searched, matches
        look.size += len(searched.said) + sum(_size(each.text) for each in searched.shown)
        # Nothing that another process knows can excuse inherited state, a claim, or a leak within one test.
        claimed = any(clue.span.origin.kind == "claim" for clue in searched.leaked)
        certain = run.carried.inherited or claimed or run.info.stamp.label
        if not (certain or self._courier.down):
            look.deferred, found = found, []
        if not self._courier.ask(look):
            return found + look.deferred
        return found

    def _detached(self, run: Run, event: PromptSent, pieces: dict[int, Piece]) -> PromptSent:
        """The event without the program's objects."""
        suppliers = {}
        for piece in pieces.values():
            if (route := _route(piece)) not in suppliers:
                key = _key(run), event.executor, event.agent, route
                if (supplier := self._suppliers.get(key)) is None:
                    supplier = event.supplier(piece)
                    self._suppliers.put(key, supplier)
                suppliers[route] = supplier
        return replace(
            event,
            prompt=Prompt([], event.prompt.keys, pieces.__getitem__, list, event.prompt.service_id, None),
            supplier=lambda piece: suppliers[_route(piece)],
            credentials=tuple,
            service=str,
        )

    def _file_again(self, searched: Searched) -> None:
        """A document that had an input's words at once changes what they prove, perhaps after they were sent."""
        for origin in searched.own.brought:
            ids = searched.own.texts.get(origin.key)
            if ids and (origin.echoed_by is not None or origin.ids != ids):
                piece = next((each.piece for each in searched.shown if each.source == origin.echoed_by), None)
                if piece or origin.echoed_by is None:
                    self._courier.tell(facts.Revised(origin, ids, piece), _ITEM_BYTES + len(ids))

    def is_asking(self, run: Run) -> bool:
        account = self._accounts.get(run)
        return account is not None and not self._courier.down and any(not look.passed for look in list(account.looks))

    async def answered(self, run: Run) -> None:
        with self._engine.lock:
            looks = self._unsettled(run)
            for look in looks:
                look.waiter = Future()
            waiters = [asyncio.wrap_future(look.waiter) for look in looks if look.waiter]
            self._courier.wake(hurry=True)
        goes_on = False  # a run that is cancelled sends nothing, and its looks are still concluded
        try:
            if waiters:
                await asyncio.wait(waiters, timeout=self._engine.settings.store_wait_ms / 1000)
            goes_on = True
        finally:
            with self._engine.lock:
                for look in looks:
                    if look in look.account.looks:
                        look.waiter = None
                        if goes_on:
                            self._engine.policy.could_not_check(run.verdict, "store")

    @health.guarded
    def cannot_wait(self, run: Run) -> None:
        with self._engine.lock:
            for look in self._unsettled(run):
                found, look.deferred, look.passed = look.deferred, [], True
                self._engine.report(run, found)

    def _unsettled(self, run: Run) -> list[Look]:
        """Its looks whose texts have not gone on yet, and that nobody is waiting for."""
        account = self._accounts.get(run)
        return [look for look in account.looks if not (look.passed or look.waiter)] if account else []

    @health.guarded
    def ended(self, run: Run, deliver: Callable[[], None]) -> None:
        with self._engine.lock:
            if account := self._accounts.pop(run, None):
                outbox, account.deliver = run.verdict.outbox, deliver
                record = next((each for each in outbox if isinstance(each, RunRecord)), None)
                outbox[:] = [each for each in outbox if each is not record]
                self._courier.hold(account, record)


def _key(run: Run) -> Hashable:
    """Stands for the run's code, for a while."""
    return run.info.instance.name, run.info.instance.built, time.monotonic() // _CACHED_SECONDS


def _route(piece: Piece) -> Hashable:
    return piece.source, piece.tool if piece.form == "result" else None


def _size(text: str) -> int:
    return len(text) if text.isascii() else 4 * len(text)

"""The bounded queue, and the thread that takes it to the store in batches."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from math import inf

from opentelemetry.instrumentation.utils import suppress_instrumentation

from holdover import health
from holdover.engine.core import Engine
from holdover.records import RunRecord
from holdover.store import conversations, results
from holdover.store.context import Asking, Context
from holdover.store.facts import Fact, Public
from holdover.store.looks import Account, Look
from holdover.store.server import NoAnswerError
from holdover.store.texts import TextCheck

MOST_BYTES, MOST_ITEMS = 32 << 20, 20_000
_TICK = 0.2  # seconds between batches
_RIPE = _TICK + 0.15  # by then, what another process was told before a prompt has reached the store
_SECOND_LOOK_SECONDS = 0.8
_RETRY_SECONDS = 0.5


class Courier:
    """The engine's lock guards the queue. Whoever adds to it must hold that."""

    def __init__(self, engine: Engine, *, usable: bool) -> None:
        self._engine, self._context, self._usable = engine, Context(engine), usable
        self.down = not usable  # so that no run waits
        self.losses = 0  # how often something went unsaid or unchecked
        self._facts: list[tuple[Fact, int]] = []
        self._looks: dict[Look, None] = {}  # until they are concluded
        self._ended: deque[tuple[Account, RunRecord | None, int]] = deque()
        self._bytes = self._batch = 0
        self._settling: list[threading.Event] = []
        self._work, self._hurry = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None
        self._busy = False  # it has taken up looks or runs, and their records may not be out yet
        self._stuck = False  # it was waited for in vain, and has not come back since
        self._tried, self._closed = -_RETRY_SECONDS, False

    def wake(self, *, hurry: bool = False) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._serve, name="holdover-store", daemon=True)
            try:
                self._thread.start()
            except RuntimeError:  # the interpreter is shutting down, or has no thread to spare
                self._thread, self.down = None, True
        if not self._work.is_set():
            self._work.set()
        if hurry:
            self._hurry.set()

    def _admit(self, size: int) -> bool:
        self.wake()
        if self._bytes + size > MOST_BYTES or len(self._facts) + len(self._looks) + len(self._ended) >= MOST_ITEMS:
            self.losses += 1
            return False
        self._bytes += size
        return True

    def tell(self, fact: Fact, size: int) -> None:
        if self._admit(size):
            self._facts.append((fact, size))

    def ask(self, look: Look) -> bool:
        """Returns False if there is no room."""
        if admitted := self._admit(look.size):
            self._looks[look] = look.account.looks[look] = None
            look.due = time.monotonic() + _RIPE
        return admitted

    def hold(self, account: Account, record: RunRecord | None) -> None:
        """Until its looks are concluded, and the next batch has taken what the run said."""
        if self._admit(0):
            self._ended.append((account, record, self._batch))
        else:
            results.release(self._engine, account, record, checked=False)

    def linger(self) -> None:
        """Gives the queue its usual time, which other processes need to say their part."""
        deadline = time.monotonic() + _RIPE + _SECOND_LOOK_SECONDS + 2 * _TICK
        while self._has_queue and not self.down and time.monotonic() < deadline:
            time.sleep(_TICK / 10)

    def settle(self, seconds: float) -> None:
        """Waits for all that is queued. What is left after that is unchecked."""
        done = threading.Event()
        with self._engine.lock:
            if threading.current_thread() is self._thread or not (self._busy or self._has_queue):
                return
            self._settling.append(done)
            self.wake(hurry=True)
        if self._thread is None or not done.wait(0 if self._stuck else seconds):
            self._stuck = True
            self._give_up()

    def close(self) -> None:
        with self._engine.lock:
            self._closed = True
            self._work.set()
            self._hurry.set()
        if self._has_queue:  # a callback on the thread has stopped holdover, so nobody could wait
            self._give_up()

    @property
    def _has_queue(self) -> bool:
        return bool(self._bytes or self._looks or self._ended)

    def _give_up(self) -> None:
        with self._engine.lock:
            self.losses += 1
            self._bytes -= sum(size for _, size in self._facts)
            self._facts, looks = [], list(self._looks)
        self._finish(looks, answered=False, batch=self._batch + 1)

    def _serve(self) -> None:
        with suppress_instrumentation():  # or the program's traces would be full of these commands
            self._hurry.set()
            while self._work.wait() and not self._closed:
                self._hurry.wait(_TICK)
                try:
                    self._take_batch()
                except Exception as error:
                    health.failed("internal", f"internal error in the store's thread: {health.describe(error)}")
        self._context.server.close()

    def _take_batch(self) -> None:
        with self._engine.lock:
            self._hurry.clear()
            facts, self._facts, settling, self._settling = self._facts, [], self._settling, []
            batch = self._batch = self._batch + 1
            self._busy = bool(self._looks or self._ended)
            by = inf if settling or self.down else time.monotonic()
            awaited = [look for look in self._looks if look.waiter]
            due = [look for look in self._looks if not look.waiter and look.due <= by]
        try:
            told = [fact for fact, _ in facts]
            if awaited:
                self._finish(awaited, answered=self._exchange(told, awaited, at_once=True), batch=0)
            answered = self._exchange([] if awaited else told, due, at_once=False)
            if answered and not settling:
                due = [look for look in due if not _put_off(look)]
            self._finish(due, answered=answered, batch=batch)
        finally:
            with self._engine.lock:
                self._bytes -= sum(size for _, size in facts)
                self._busy = self._stuck = False
                retries = self.down and self._usable
                if not (self._facts or self._looks or self._ended or self._settling or self._closed or retries):
                    self._work.clear()
            for done in settling:
                done.set()

    def _exchange(self, facts: list[Fact], looks: list[Look], *, at_once: bool) -> bool:
        """Returns whether the store answered."""
        context, server, answered = self._context, self._context.server, False
        try:
            if not server.connected:
                if not self._usable or time.monotonic() - self._tried < _RETRY_SECONDS:
                    self.losses += bool(facts or looks)
                    return False
                self._tried = time.monotonic()
                server.connect()
                self.down = False
            context.refresh()
            self._converse(facts, [asking for look in looks for asking in self._checks(look, at_once)], at_once)
            public = Public([line for look in looks for line in look.public])
            if public.lines and not server.troubles:
                with self._engine.lock:
                    self.tell(public, sum(map(len, public.lines)))
                    self._hurry.set()
            answered = True
        except NoAnswerError as error:
            server.close()
            self.down = True
            server.troubles.add(f"gave no answer ({error})")
        except Exception as error:
            health.failed("internal", f"internal error in the store's checks: {health.describe(error)}")
            self.losses += 1
        finally:
            context.answers = {}
        if server.troubles:
            self.losses += 1
            context.refresh(now=True)
        while server.troubles:
            health.warn_once(f"runs are unchecked, since the shared store {server.troubles.pop()}")
        return answered

    def _checks(self, look: Look, at_once: bool) -> Iterator[Asking]:
        if look.searched:
            yield TextCheck(look, look.searched, self._context).asking(at_once=at_once)
        if look.turns:
            yield conversations.turns(look, self._context)
        if look.service:
            yield conversations.service_id(look, self._context)

    def _converse(self, facts: list[Fact], checks: list[Asking], at_once: bool) -> None:
        """All checks take each step together, so a batch costs as many round trips as one check does."""
        context = self._context
        writes = [write for fact in facts for write in fact.writes(context)]
        while writes or checks:
            steps = [(check, keys) for check in checks if (keys := next(check, None)) is not None]
            checks = [check for check, _ in steps]
            missing = {key for _, keys in steps for key in keys}.difference(context.answers)
            if writes or missing:
                context.answers |= dict.fromkeys(missing, b"") | context.server.exchange(
                    writes, missing, follow=at_once
                )
            writes = []

    def _finish(self, looks: list[Look], *, answered: bool, batch: int) -> None:
        """Concludes the looks, and releases the runs that ended before that batch was taken."""
        engine, due = self._engine, dict[Account, None]()
        for look in looks:
            with engine.lock:
                if look in self._looks:
                    del self._looks[look]
                    self._bytes -= look.size
                    results.conclude(engine, look, answered=answered)
                    if look.account.verdict.outbox and not look.waiter:
                        due[look.account] = None
        with engine.lock:
            while self._ended and self._ended[0][2] < batch and not self._ended[0][0].looks:
                account, record, _ = self._ended.popleft()
                results.release(engine, account, record, checked=account.losses == self.losses)
                due[account] = due.pop(account, None)  # records go out in the order in which their runs ended
        for account in due:
            try:
                account.deliver()
            except BaseException as error:  # such as SystemExit, which would end the thread in silence
                if threading.current_thread() is not self._thread:
                    raise
                health.failed("callback", f"a callback raised {health.describe(error)}")


def _put_off(look: Look) -> bool:
    """A match is looked at twice. A busy process may be late to say that the text is public, or this task's own."""
    if look.second or not (look.matches or (look.deferred and len(look.innocent) < len(look.local))):
        return False
    look.second, look.due = True, time.monotonic() + _SECOND_LOOK_SECONDS
    look.matches, look.innocent, look.public = [], [], []
    return True

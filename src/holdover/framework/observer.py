"""What every hook shares: the current run, and the guarded steps of a run's life."""

from collections import deque
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any

from opentelemetry import baggage, trace

from holdover import scopes
from holdover.detect.runs import Call, Instance, Run, View, Visit
from holdover.detect.watcher import Watcher
from holdover.errors import LeakError
from holdover.health import guarded
from holdover.outputs.dispatch import Outputs
from holdover.records import Outcome
from holdover.state.contents import contents

Wrapped = Callable[..., Any]  # the framework's own function, as a hook is given it

# Set around each step of a run, and never across a yield, where it would leak to the consumer.
current: ContextVar[Run | Visit | None] = ContextVar("holdover.run", default=None)


def current_run() -> Run | None:
    where = current.get()
    return where.run if type(where) is Visit else where  # type: ignore[return-value]


def live_parent() -> Run | Visit | None:
    """A task that was spawned in a run keeps its context, but is part of the run only while that lasts."""
    run = current_run()
    return current.get() if run is not None and run.outcome is None else None


class Observer:
    """Joins the hooks to the detectors and the outputs."""

    def __init__(self, watcher: Watcher, outputs: Outputs) -> None:
        self.watcher = watcher
        self.outputs = outputs
        self.sight = watcher.sight
        self.before_first_run: list[Callable[[], None]] = []
        # Filled by finalizers, which may run at any point, even inside holdover.
        self.dropped: deque[tuple[Run, Visit | None]] = deque()

    def add_scope(self, call: Call) -> Call:
        tenant, conversation = scopes.current.get()
        while self.before_first_run:  # here, since an agent makes its span as soon as it is called
            self.before_first_run.pop()()
        if entries := baggage.get_all():
            settings = self.watcher.settings
            tenant = tenant or _text(entries.get(settings.tenant_key))
            conversation = conversation or _text(entries.get(settings.conversation_key))
        call.tenant, call.conversation = call.tenant or tenant, call.conversation or conversation
        return call

    def begin(self, instance: Instance, call: Call, parent: Run | Visit | None) -> Run:
        parent_run = parent.run if isinstance(parent, Visit) else parent
        if parent_run and not parent_run.recorded:
            call.site = parent_run.stamp.site
        run = self.watcher.begin(instance, self.add_scope(call), parent_run)
        run.via = parent.executor if isinstance(parent, Visit) else None
        return run

    @guarded
    def started(self, run: Run) -> None:
        self.watcher.started(run)

    @guarded
    def enter(self, run: Run, executor: str, views: tuple[View, ...], traced: bool) -> Visit:
        span = self.outputs.span_for(run, executor) if traced else None
        visit = self.sight.enter(run, executor, views, fingerprinted=span is not None)
        visit.span = span
        return visit

    @guarded
    def step(self, visit: Visit, *, paused: bool) -> None:
        self.sight.step(visit, paused=paused)

    def left(self, visit: Visit) -> None:
        self.sight.leave(visit)
        if visit.span is not None:
            self.outputs.visited(visit)
        if visit.run.outcome:  # the handler outlived its dropped run
            visit.run.lease.release()

    leave = guarded(left)

    def deliver(self, run: Run) -> None:
        """Delivers what has been found, and stops the run if the contract says so."""
        if run.outbox and run.span is not None:
            self.outputs.deliver(run)
        if run.blocked:
            raise LeakError(run.blocked)

    def end(self, run: Run, outcome: Outcome) -> None:
        if self._end(run, outcome):
            if run.span is None and run.recorded:
                self.outputs.attach(run, None, trace.get_current_span())
            self.outputs.finished(run)

    @guarded
    def _end(self, run: Run, outcome: Outcome) -> bool:
        if run.outcome is not None:
            return False
        self.watcher.end(run, "blocked" if run.blocked and outcome == "failed" else outcome)
        return True

    def end_dropped(self) -> None:
        while self.dropped:
            try:
                run, visit = self.dropped.popleft()
            except IndexError:  # another thread took it
                return
            if visit:
                self.leave(visit)
            self.end(run, "dropped")

    def end_all(self) -> None:
        self.end_dropped()
        for run in reversed(list(self.sight.live)):
            self.end(run, "dropped")


def sent_along(kwargs: Mapping[str, Any]) -> list[str]:
    """The texts that a caller passes to a run beside its message."""
    given = [
        value for name in ("options", "function_invocation_kwargs", "client_kwargs") if (value := kwargs.get(name))
    ]
    return contents(given, 1_000).texts if given else []


def outcome_of(error: BaseException) -> Outcome:
    if isinstance(error, StopAsyncIteration):
        return "completed"
    if isinstance(error, Exception):
        return "failed"
    return "dropped" if isinstance(error, GeneratorExit) else "cancelled"


def _text(value: object) -> str | None:
    return None if value is None else str(value) or None

"""One run as the hooks see it: they send its events to the engine, and hand what comes back to the outputs."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple
from weakref import ref

from msgspec import Struct, field
from opentelemetry import trace

from holdover.engine import calls
from holdover.engine.core import Engine
from holdover.engine.runs import Run, Step
from holdover.errors import LeakError
from holdover.events import Caller, OutputSent, RunStarted, StepEntered, StepLeft
from holdover.framework.providers import Providers
from holdover.health import guarded
from holdover.outputs.dispatch import Outputs
from holdover.outputs.spans import EndedSpan, RunSpan
from holdover.records import Outcome
from holdover.state.nodes import Pins

Wrapped = Callable[..., Any]  # the framework's own function, as a hook is given it


class Wiring(Struct, eq=False):
    """What every hook is given."""

    engine: Engine
    outputs: Outputs
    before_first_run: list[Callable[[], None]] = []
    unfinished: "dict[Watched, None]" = {}
    # Filled by finalizers, which may run at any point, even inside holdover.
    dropped: "deque[tuple[Watched, Step | None, trace.Span | None]]" = field(default_factory=deque)
    handlers: dict[Step, asyncio.Task[Any] | None] = {}  # those that a contract may have to cancel
    resetting: dict[int, Future[None]] = {}  # by the address of the executor whose reset() is under way
    providers: Providers = field(default_factory=Providers)

    def end_dropped(self) -> None:
        while self.dropped:
            try:
                watched, step, span = self.dropped.popleft()
            except IndexError:  # another thread took it
                return
            if step:
                watched.leave(step, StepLeft(), span)
            watched.end("dropped")

    def end_all(self) -> None:
        self.end_dropped()
        for watched in reversed(list(self.unfinished)):
            watched.end("dropped")


Wrapper = Callable[[Wiring, Wrapped, Any, Any, Any], Any]


class Hook(NamedTuple):
    module: str
    target: str
    wrapper: Wrapper
    sees: str  # what holdover is blind to without it; empty if releases that lack it have nothing to miss


class Watched:
    """It keeps none of the program's objects alive. Whatever owns it must call `end`, or put it among the dropped."""

    __slots__ = ("caller", "relays", "run", "said", "span", "streaming", "wiring")

    def __init__(self, wiring: Wiring, run: Run, caller: Caller) -> None:
        self.wiring, self.run, self.caller = wiring, run, caller
        self.span = RunSpan(run, wiring.outputs.tracer)
        self.streaming: str | None = None  # the executor whose output so far is pieces of a stream
        self.relays = False  # it has asked an agent whose model is out of sight
        self.said: deque[list[str]] | None = None  # the latest pieces that its models have streamed and it has not

    @guarded
    def start(self, event: RunStarted, *, wait: bool) -> None:
        self.wiring.unfinished[self] = None
        if store := self.wiring.engine.store:
            store.started(self.run, self.deliver, names_service_id=event.call.service_id is not None)
        self.wiring.engine.run_started(self.run, event.call, wait=wait)
        if store:
            calls.share_literals(self.wiring.engine, self.run)

    @guarded
    def enter(self, executor: str, roots: tuple[object, ...]) -> Step:
        return self.wiring.engine.step_entered(self.run, StepEntered(executor, roots))

    @guarded
    def turn(self, step: Step, *, paused: bool) -> None:
        self.wiring.engine.step_turned(step, paused=paused)

    @guarded
    def leave(self, step: Step, event: StepLeft, span: trace.Span | None = None) -> None:
        self.wiring.handlers.pop(step, None)
        try:
            self.wiring.engine.step_left(step, event)
        finally:
            if span is not None:
                self.span.step_left(span, step)
        self.wiring.engine.nodes.unpinned.clear()

    @guarded
    def output(self, event: OutputSent) -> None:
        calls.output_sent(self.wiring.engine, self.run, event)

    def deliver(self) -> None:
        if self.run.verdict.outbox and self.span.span is not None:
            self.wiring.outputs.deliver(self.run, self.span)

    @property
    def waits(self) -> bool:
        """Whether its contract blocks, and the shared store has yet to answer."""
        store = self.wiring.engine.store
        return store is not None and self.run.verdict.blocks and store.is_asking(self.run)

    async def enforce_with_store(self) -> None:
        if (store := self.wiring.engine.store) and self.waits:
            await store.answered(self.run)
        self.enforce()

    def enforce(self) -> None:
        """Delivers what has been found, and stops the run if the policy has said so."""
        verdict = self.run.verdict
        if verdict.blocks and (store := self.wiring.engine.store):
            store.cannot_wait(self.run)
        self.deliver()
        if verdict.blocked:
            raise LeakError(verdict.blocked)

    @guarded
    def _ended(self, outcome: Outcome) -> bool:
        engine = self.wiring.engine
        with engine.lock:  # or the store's thread could send the run's record before its checks are done
            ended = engine.run_ended(self.run, outcome)
            if ended and engine.store:
                late = partial(self.wiring.outputs.late, self.run.verdict, EndedSpan(self.span.span))
                engine.store.ended(self.run, late)
            return ended

    def end(self, outcome: Outcome) -> None:
        self.wiring.unfinished.pop(self, None)
        self.said = None
        if self.span.span is None and self.run.outcome is None and self.run.recorded:
            self.span.attach(None, trace.get_current_span())
        if self._ended(outcome) is not False:  # after a fault too, what it has is sent
            self.wiring.outputs.finished(self.run, self.span)
        self.wiring.engine.nodes.unpinned.clear()


class Here(Struct, eq=False):
    """Where the program's code is running: in which run, and in which of its steps."""

    watched: Watched
    step: Step | None = None
    agent: ref[Any] | None = None  # whose model call is being made
    session: str | None = None  # the id of that agent's session
    input_from: int | None = None  # where the agent's input begins in its prompt, if the messages do not show it
    instructed: dict[str, str] | None = None  # what private and public sources have added to instructions, and which
    gathers: ref[Callable[[Any, Any], None]] | None = None  # takes what providers add for an agent with no client


# Set around each step of a run, and never across a yield, where it would leak to the consumer.
current: ContextVar[Here | None] = ContextVar("holdover.run", default=None)


def live_here() -> Here | None:
    """A task that was spawned in a run keeps its context, but is part of the run only while that lasts."""
    here = current.get()
    return here if here is not None and here.watched.run.outcome is None else None


def new_run(wiring: Wiring, event: RunStarted, pins: Pins, around: Here | None) -> Watched:
    outer = around.watched.run if around else None
    if outer and not outer.recorded:
        event.call.site = outer.info.stamp.site
    if outer is None and wiring.providers.known:
        wiring.providers.name_caller(wiring.engine, event.call, event.subject if event.fronts is None else event.fronts)
    run = wiring.engine.new_run(event, pins, outer, around.step.activity.executor if around and around.step else None)
    return Watched(wiring, run, event.call.caller)


def outcome_of(error: BaseException) -> Outcome:
    if isinstance(error, StopAsyncIteration):
        return "completed"
    if isinstance(error, Exception):
        return "failed"
    return "dropped" if isinstance(error, GeneratorExit) else "cancelled"

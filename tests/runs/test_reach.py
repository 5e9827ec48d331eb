"""Every place that state can hide in, and the things that are not state."""

import asyncio
import collections
import dataclasses
import functools
import gc
import logging
import sqlite3
import sys
import types

import numpy
import pydantic
import pytest
from agent_framework import (
    Agent,
    Content,
    ContextProvider,
    Executor,
    FunctionExecutor,
    WorkflowBuilder,
    WorkflowContext,
    handler,
    tool,
)
from offline import OfflineModel
from support.flows import FIRST, SECOND, Step, chain, remember, serve, writer


class Profile(pydantic.BaseModel):
    notes: list[str] = []


@dataclasses.dataclass(slots=True)
class Slotted:
    notes: list


class Store:
    def __init__(self):
        self.notes = []

    def save(self, text):
        self.notes.append(text)


def fill(step, text, ctx):
    step.cells[3, 3] = len(text)


INJECTED = {
    "list": (lambda: {"seen": []}, remember, "step.seen"),
    "deque": (lambda: {"seen": collections.deque(maxlen=1)}, remember, "step.seen"),
    "set": (lambda: {"tags": set()}, lambda step, text, _: step.tags.add(text), "step.tags"),
    "array": (lambda: {"cells": numpy.zeros((9, 9))}, fill, "step.cells"),
    "pydantic": (
        lambda: {"profile": Profile()},
        lambda step, text, _: step.profile.notes.append(text),
        "step.profile.notes",
    ),
    "slots": (lambda: {"box": Slotted([])}, lambda step, text, _: step.box.notes.append(text), "step.box.notes"),
    "object": (lambda: {"store": Store()}, lambda step, text, _: step.store.save(text), "step.store.notes"),
    "queue": (lambda: {"jobs": asyncio.Queue()}, lambda step, text, _: step.jobs.put_nowait(text), "step.jobs"),
    "bound method": (lambda: {"save": Store().save}, lambda step, text, _: step.save(text), "step.save.Store.notes"),
    "namespace": (
        lambda: {"bag": types.SimpleNamespace(last=None)},
        lambda step, text, _: setattr(step.bag, "last", text),
        "step.bag.last",
    ),
}


@pytest.mark.parametrize("kind", INJECTED)
async def test_an_injected_object_leaks_through_fresh_executors(watch, kind):
    make, action, path = INJECTED[kind]
    shared = make()
    await chain(Step(action, **shared)).run(FIRST)
    gc.collect()
    await chain(Step(action, **shared)).run(SECOND)
    (found,) = watch.notes if kind == "array" else watch.findings
    assert (found.path, found.evidence) == (path, "changed" if kind == "array" else "kept")


@pytest.mark.parametrize("kind", INJECTED)
async def test_the_same_objects_made_for_each_task_are_clean(watch, kind):
    make, action, _ = INJECTED[kind]
    for text in [FIRST, SECOND] * 3:
        own = make()
        await chain(Step(action, **own), Step(action, "next", **own)).run(text)
        del own
        gc.collect(1)
    assert watch.findings == []


async def test_a_shared_list_inside_fresh_wrappers(watch):
    notes = []
    await serve(lambda: chain(Step(lambda s, text, _: s.deps["box"].notes.append(text), deps={"box": Slotted(notes)})))
    assert watch.paths == {"step.deps.box.notes"}


async def test_a_new_object_at_an_old_address_is_not_the_old_object(watch):
    def count(step, text, ctx):
        step.progress["done"] += 1

    for done in range(40):  # each task's dict starts as the last one's ended
        progress = {"done": done}
        await chain(Step(count, progress=progress)).run(FIRST)
        del progress
        gc.collect(1 + (done % 10 == 0))
    assert watch.findings == []


async def test_a_closure_variable(watch):
    last = None

    def keep(step, text, ctx):
        nonlocal last
        last = text

    await serve(lambda: chain(Step(keep)))
    assert watch.paths == {"step.action.closure.last"}


async def test_a_default_argument_of_a_helper(watch):
    def log(text, lines=[]):
        lines.append(text)

    await serve(lambda: chain(FunctionExecutor(lambda text: log(text), id="note", input=str)))
    assert watch.paths == {"note.defaults.lines"}


async def test_a_global_of_another_module_behind_a_helper(watch, tmp_path, monkeypatch):
    (tmp_path / "ledger.py").write_text("LAST = None\ndef record(text):\n    global LAST\n    LAST = text\n")
    (tmp_path / "steps.py").write_text("import ledger\ndef act(step, text, ctx):\n    ledger.record(text)\n")
    monkeypatch.syspath_prepend(tmp_path)
    import steps

    del sys.modules["steps"]
    monkeypatch.setitem(sys.modules, "ledger", sys.modules.pop("ledger"))
    await serve(lambda: chain(Step(steps.act)))
    (finding,) = watch.findings
    assert finding.path == "step.action.globals.LAST"
    assert "ledger.py:2" in finding.cause


async def test_a_class_attribute_that_is_rebound(watch):
    class Ticket(Executor):
        last = ""

        @handler
        async def take(self, text: str, ctx: WorkflowContext) -> None:
            type(self).last = text

    await serve(lambda: chain(Ticket(id="ticket")))
    assert watch.paths == {"ticket.Ticket.last"}


async def test_a_list_that_a_later_executor_fills(watch):
    class Lend(Executor):
        def __init__(self):
            super().__init__(id="lend")
            self.basket = []

        @handler
        async def lend(self, text: str, ctx: WorkflowContext[list]) -> None:
            await ctx.send_message(self.basket)

    class Fill(Executor):
        @handler
        async def fill(self, basket: list, ctx: WorkflowContext) -> None:
            basket.append(len(basket))

    await serve(chain(Lend(), Fill(id="fill")))
    assert watch.paths == {"lend.basket"}


async def test_a_provider_of_a_shared_agent(watch):
    class Memory(ContextProvider):
        turns = 0

        async def after_run(self, **_):
            self.turns += 1

    memory = Memory("memory")
    await serve(lambda: writer(OfflineModel(), context_providers=[memory]))
    (finding,) = watch.notes
    assert finding.path == "writer._agent.Memory.turns"
    assert "test_reach.py" in finding.cause


@pytest.mark.parametrize(("limit", "paths"), [(None, set()), (5, {"helper.clock.invocation_count"})])
async def test_a_tools_count_matters_only_with_a_limit(watch, limit, paths):
    @tool(max_invocations=limit)
    def clock() -> str:
        """The time."""
        return "noon"

    model = OfflineModel(lambda prompt: "done" if len(prompt) > 1 else Content.from_function_call("1", "clock"))
    await serve(Agent(client=model, name="helper", tools=[clock]))
    assert watch.paths == paths


async def test_resources_made_on_first_use_are_not_state(watch):
    class SearchClient:
        def __init__(self):
            self.url = "http://127.0.0.1"

    def connect(step, text, ctx):
        if not step.ready:
            step.database, step.log, step.ready = sqlite3.connect(":memory:"), logging.getLogger("x"), True
            step.clients["search"] = SearchClient()
            step.agent = Agent(client=OfflineModel(), instructions="Be brief.")

    step = Step(connect, ready=False, clients={})
    await serve(chain(step))
    step.database.close()
    assert watch.findings == []


async def test_a_flag_alone_is_state(watch):
    await serve(chain(Step(lambda step, *_: setattr(step, "approved", True), approved=False)))
    assert watch.paths == {"step.approved"}


async def test_a_cached_property_and_a_default_put_back_are_not_state(watch):
    class Busy(Executor):
        status = "idle"

        @functools.cached_property
        def stop_words(self):
            return {"a", "the"}

        @handler
        async def work(self, text: str, ctx: WorkflowContext) -> None:
            self.status = text
            self.status = "idle" if self.stop_words else ""

    await serve(chain(Busy(id="busy")))
    assert watch.findings == []


async def test_a_provider_that_files_by_session_id_is_clean(watch):
    class BySession(ContextProvider):
        def __init__(self):
            super().__init__("notes")
            self.notes = {}

        async def after_run(self, *, session, context, **_):
            self.notes.setdefault(session.session_id, []).extend(context.input_messages)

    agent = Agent(client=OfflineModel(), context_providers=[BySession()])
    for text in (FIRST, SECOND):
        await agent.run(text, session=agent.create_session())
    assert watch.findings == []


def load_prices():
    return {"tea": 3, "coffee": 4}


async def fetch_template():
    await asyncio.sleep(0)
    return "Answer this question: {}"


class LoadsPrices(Step):
    @handler
    async def handle(self, text: str, ctx: WorkflowContext) -> None:
        if self.held is None:
            self.held = load_prices()


class LoadsTemplate(Step):
    @handler
    async def handle(self, text: str, ctx: WorkflowContext) -> None:
        if not self.held:
            self.held = await fetch_template()


class KeepsFirstInput(Step):
    @handler
    async def handle(self, text: str, ctx: WorkflowContext) -> None:
        size = len(text)
        if self.held is None:
            self.held = list(range(size))


class AwaitsFirstInput(Step):
    @handler
    async def handle(self, text: str, ctx: WorkflowContext) -> None:
        if self.held is None:
            self.held = await asyncio.sleep(0, [len(text)])


class LoadsAndChanges(Step):
    @handler
    async def handle(self, text: str, ctx: WorkflowContext) -> None:
        if self.held is None:
            self.held = load_prices()
        self.held["tea"] += 1


class KeepsOneSession(Step):
    @handler
    async def handle(self, text: str, ctx: WorkflowContext) -> None:
        if self.held is None:
            self.held = self.agent.create_session()
        await self.agent.run("hello", session=self.held)


@pytest.mark.parametrize(
    ("kind", "leaks"),
    [
        *((kind, False) for kind in (LoadsPrices, LoadsTemplate)),
        *((kind, True) for kind in (KeepsFirstInput, AwaitsFirstInput, LoadsAndChanges, KeepsOneSession)),
    ],
)
async def test_reference_data_that_is_loaded_on_first_use_is_no_tasks(watch, kind, leaks):
    await serve(chain(kind(held=None, agent=Agent(client=OfflineModel()))))
    assert ("step.held" in watch.paths) == leaks == bool(watch.findings)


async def test_the_state_of_an_edge_condition(watch):
    passes = 0

    def few_enough(text):
        nonlocal passes
        passes += 1
        return passes < 2

    first = Step()
    await serve(WorkflowBuilder(start_executor=first).add_edge(first, Step(id="next"), few_enough).build())
    assert [note.path for note in watch.notes] == ["workflow.conditions.*.closure.passes"]


@dataclasses.dataclass
class Ticket:
    text: str

    def close(self):
        self.text = ""


class Client:
    def __init__(self, text):
        self.text = text

    def get_response(self, messages):
        return messages


@pytest.mark.parametrize("kind", [Ticket, Client])
async def test_the_programs_own_class_is_data_though_it_looks_like_a_connection(watch, kind):
    await serve(chain(Step(lambda step, text, _: step.items.append(kind(text)), items=[])))
    assert [(each.path, each.evidence) for each in watch.findings] == [("step.items", "kept")]


def make_route():
    seen = []
    return lambda text: seen.append(text)


@pytest.mark.parametrize("gather", [list, set, lambda routes: dict(enumerate(routes))])
async def test_more_closures_than_are_searched_leave_the_run_unchecked(watch, gather):
    await serve(chain(Step(lambda step, *_: step.routes, routes=gather(make_route() for _ in range(65)))))
    assert {(each.reason, each.path) for each in watch.runs[-1].unchecked} == {("too-large", "step.routes")}


async def test_a_constant_of_code_made_at_run_time_is_no_name(watch):
    def make_rule(step, text, ctx):
        step.rule = eval(f"lambda row: row == {text.split()[0]!r}")
        ctx.set_state(text.split()[0], text)

    await serve(chain(Step(make_rule)), FIRST, SECOND, FIRST)
    assert {each.path for each in watch.findings} == {"workflow.state.<key>"}

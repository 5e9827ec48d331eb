"""The shapes of long-lived services: registries, refreshers, things loaded on first use, per-call parts."""

import asyncio
import contextvars
import functools
import gc
import io
import json
import sys

import pytest
from agent_framework import Agent, AgentMiddleware, ChatMiddleware, Executor, Message, WorkflowContext, handler
from offline import OfflineModel
from support.flows import FIRST, SECOND, Step, chain, serve

import holdover

CATALOGUE = {}
USER = contextvars.ContextVar("user")


class Loader(Executor):
    loaded, table = False, None

    @handler
    async def handle(self, text: str, ctx: WorkflowContext) -> None:
        self.load()


class WithFlag(Loader):
    def load(self):
        if not self.loaded:
            self.table = json.loads('{"tea": 3}')
            self.loaded = True


class WithEarlyReturn(Loader):
    def load(self):
        if self.table is not None:
            return
        with io.StringIO('{"tea": 3}') as file:
            self.table = json.load(file)


class IntoAGlobal(Loader):
    def load(self):
        if not CATALOGUE:
            CATALOGUE.update(json.loads('{"tea": 3}'))


class ForTheCurrentUser(Loader):
    def load(self):
        if self.table is None:
            self.table = dict(account=USER.get())  # noqa: C408


@pytest.mark.parametrize(
    ("kind", "paths"),
    [(WithFlag, set()), (WithEarlyReturn, set()), (IntoAGlobal, set()), (ForTheCurrentUser, {"loader.table"})],
)
async def test_loading_on_first_use(watch, kind, paths):
    USER.set("ann")
    await serve(chain(kind(id="loader")))
    assert watch.paths == paths


class Flags:
    def __init__(self):
        self.values, self.asked = {"new": False}, 0

    def enabled(self, name):
        return self.values[name]

    def counted(self):
        self.asked += 1


async def reads_flags(step, text, ctx):
    await asyncio.sleep(0.005)
    return step.flags.enabled("new") and text.splitlines()


async def counts_flags(step, text, ctx):
    await asyncio.sleep(0.005)
    step.flags.counted()


@pytest.mark.parametrize("action", [reads_flags, counts_flags])
async def test_a_poller_changes_what_a_handler_only_reads(watch, action):
    async def poll():
        for version in range(10_000):
            flags.values = {"new": True, "version": version}
            await asyncio.sleep(0.001)

    flags = Flags()
    polling = asyncio.create_task(poll())
    await serve(lambda: chain(Step(action, flags=flags)))
    polling.cancel()
    assert watch.findings == []
    assert ("step.flags.asked" in {note.path for note in watch.notes}) == (action is counts_flags)


class Service:
    def __init__(self):
        self.hours, self.sessions, self.jobs = "nine to five", {}, {}
        self.agent = Agent(client=OfflineModel(), name="desk", tools=[self.opening_hours])

    def opening_hours(self) -> str:
        """When we are open."""
        return self.hours

    async def chat(self, user, text):
        await self.agent.run(text, session=self.sessions.setdefault(user, self.agent.create_session()))

    async def submit(self, text):
        self.jobs[text] = chain(
            Step(lambda step, text, _: step.seen.append(step.ask()), seen=[], ask=self.opening_hours)
        )
        await self.jobs[text].run(text)


async def test_what_a_service_keeps_beside_the_method_that_runs_use(watch):
    service = Service()
    for user, text in enumerate((FIRST, SECOND, FIRST)):
        await service.chat(user, text)
    for text in (FIRST, SECOND):
        await service.submit(text)
    assert watch.findings == []


async def test_a_history_that_is_rebuilt_for_each_task_at_the_same_address(watch):
    for length in range(1, 40):  # each starts with what the last one ended with
        history = [Message("user", ["hello"]) for _ in range(length)]
        await chain(Step(lambda step, *_: step.history.append(Message("user", ["hello"])), history=history)).run(FIRST)
        del history
        gc.collect(1)
    assert watch.findings == []


class Audit(AgentMiddleware):
    def __init__(self):
        self.seen = []

    async def process(self, context, call_next):
        self.seen.append(context.messages[-1].text)
        await call_next()


class ChatAudit(ChatMiddleware):
    def __init__(self):
        self.seen = []

    async def process(self, context, call_next):
        self.seen.append(context.messages[-1].text)
        await call_next()


async def test_middleware_that_is_passed_to_each_call_or_to_the_client(watch):
    audit, model = Audit(), OfflineModel()
    model.chat_middleware.append(ChatAudit())
    for text in (FIRST, SECOND):
        await Agent(client=model, name="desk").run(text, middleware=[audit])
    assert watch.paths == {"desk.Audit.seen", "desk.ChatAudit.seen"}


async def test_an_agent_that_is_made_for_each_call_around_shared_middleware(watch):
    model = OfflineModel()
    model.chat_middleware.append(ChatAudit())
    await serve(lambda: Agent(client=model, name="desk"))
    assert watch.paths == {"desk.ChatAudit.seen"}


async def test_an_option_that_a_run_sets_on_a_shared_agent(watch):
    agent = Agent(client=OfflineModel())
    await serve(lambda: chain(Step(lambda step, text, _: step.agent.default_options.update(user=text), agent=agent)))
    assert watch.paths == {"step.agent.user"}


async def test_a_module_that_a_handler_imports(watch, tmp_path, monkeypatch):
    def note(step, text, ctx):
        from shared_notes import NOTES

        NOTES.append(text)

    (tmp_path / "shared_notes.py").write_text("NOTES = []")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "shared_notes", __import__("shared_notes"))
    await serve(lambda: chain(Step(note)))
    assert {note.path for note in watch.notes} == {"step.action.globals.NOTES"}


async def test_a_method_named_get_response_does_not_make_a_model_client(watch):
    class Bot(Step):
        def get_response(self, question):
            self.seen.append(question)

    await serve(chain(Bot(lambda bot, text, _: bot.get_response(text), seen=[])))
    assert watch.paths == {"step.seen"}


async def test_entries_filed_by_conversation_are_carried_only_to_that_conversation(watch):
    notes = {}

    async def turn(conversation):
        with holdover.scope(conversation=conversation):
            await chain(Step(lambda step, text, _: step.notes.setdefault(text, []).append(1), notes=notes)).run(
                conversation
            )

    for conversation in ("one", "two", "one"):
        await turn(conversation)
    assert watch.findings == []


@pytest.mark.parametrize("cache", [functools.cache, functools.lru_cache])
async def test_a_cached_function_as_a_singleton(watch, cache):
    @cache
    def notes():
        return []

    @cache
    def settings():
        return {"greeting": "Good morning to you"}

    @cache
    def length(text):
        return len(text)

    await serve(lambda: chain(Step(lambda _, text, ctx: notes().append((text, length(text), len(settings()))))))
    assert watch.paths == {"step.action.globals.notes"}
    assert (notes.cache_info().hits, notes.cache_info().misses) == (1, 1)


async def test_an_attribute_of_a_function(watch):
    def note(step, text, ctx):
        note.seen.append(text)

    note.seen = []
    await serve(lambda: chain(Step(note)))
    assert {note.path for note in watch.notes} == {"step.action.note.seen"}


AUDIT = []


def add_to_the_log(step, text, ctx):
    AUDIT.append(text)


def add_and_read_the_log(step, text, ctx):
    AUDIT.append(text)
    return len(AUDIT)


@pytest.mark.parametrize(("action", "lowered"), [(add_to_the_log, "log"), (add_and_read_the_log, None)])
async def test_a_global_that_is_only_added_to_is_a_note(watch, action, lowered):
    AUDIT.clear()
    await serve(lambda: chain(Step(action)))
    assert [(each.evidence, each.lowered) for each in watch.findings + watch.notes] == [("kept", lowered)]

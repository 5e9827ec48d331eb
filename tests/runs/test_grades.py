"""What the evidence is, and whose the state is by nature, give the severity."""

import asyncio
import collections
import contextvars
import datetime
import re
import time
import uuid

import pytest
from agent_framework import Agent, AgentMiddleware, ContextProvider
from offline import OfflineModel
from support.flows import FIRST, SECOND, Step, chain

import holdover


def graded(watch):
    return {(each.path, each.evidence, each.severity, each.lowered) for each in watch.findings + watch.notes}


async def two_tenants(run):
    for tenant, text in (("north", FIRST), ("south", SECOND)):
        with holdover.scope(tenant=tenant):
            await run(text)


def count(step, text, ctx):
    step.held["calls"] += 1


def keep(step, text, ctx):
    step.held["last"] = text


@pytest.mark.parametrize(
    ("action", "shared", "evidence", "severity"),
    [
        (count, False, "changed", "warning"),
        (count, True, "changed", "note"),
        (keep, False, "kept", "critical"),
        (keep, True, "kept", "warning"),
    ],
)
async def test_the_table(watch, action, shared, evidence, severity):
    held = {"calls": 1} if action is count else {"last": ""}
    flow = chain(Step(action, held=held if shared else dict(held)))
    await two_tenants(flow.run)
    assert graded(watch) == {("step.held", evidence, severity, None)}
    assert watch.runs[-1].start == ("clean" if severity == "note" else "carried")


async def exchange(name):
    return uuid.uuid5(uuid.NAMESPACE_OID, name).hex


class Shared(AgentMiddleware):
    def __init__(self):
        self.held = None

    async def process(self, context, call_next):
        await self.before(context, context.function_invocation_kwargs)
        await call_next()


class Counts(Shared):
    async def before(self, context, given):
        self.held = (self.held or 0) + given["page"]


class Times(Shared):
    async def before(self, context, given):
        self.held = collections.deque([*(self.held or ()), time.time()], maxlen=10)


class OwnToken(Shared):
    async def before(self, context, given):
        await self.refresh("https://service.example/.default")
        headers = {"Authorization": self.held}
        headers["X-User"] = given["who"]

    async def refresh(self, audience):
        self.held = await exchange(audience + uuid.uuid4().hex)


class Limits(Shared):
    async def before(self, context, given):
        self.held = self.held or collections.defaultdict(list)
        self.held[given["who"]].append(time.time())


class Caches(Shared):
    async def before(self, context, given):
        self.held = {} if self.held is None else self.held
        self.held[given["who"], context.messages[-1].text] = context.messages[-1].text


class Mode(Shared):
    async def before(self, context, given):
        self.held = "fast" if self.held != "fast" else "slow"


class Samples(Shared):
    async def before(self, context, given):
        self.held = self.held or []
        self.held.append({"agent": context.agent.name, "page": given["page"] + 100, "id": uuid.uuid4().hex})
        self.held.append((context.agent.name, len(context.messages) + 100, datetime.datetime.now().isoformat()))


class UsersToken(Shared):
    async def before(self, context, given):
        await self.refresh(given["who"])

    async def refresh(self, name):
        if self.held is None:
            token = await exchange(name)
            self.held = f"Bearer {token}"


class ShortName(Shared):
    async def before(self, context, given):
        vars(self).update(held=given["who"])


class AccountNumber(Shared):
    async def before(self, context, given):
        self.held = given.get("account", self.held)


class WholePayload(Shared):
    async def before(self, context, given):
        self.held = dict(given["form"])


async def serve_with(middleware):
    agent = Agent(client=OfflineModel(), name="desk", middleware=[middleware])
    for number, who in enumerate(("al", "bo", "cy"), 1):
        given = {"who": who, "page": 1, "account": 40 + number, "mode": "fast", "form": {f"{who} field": who * 3}}
        with holdover.scope(tenant=f"tenant {number}"):
            await agent.run(FIRST if number == 1 else f"{SECOND} {number}", function_invocation_kwargs=given)


@pytest.mark.parametrize("kind", [Times, OwnToken, Limits, Caches, Mode, Samples])
async def test_what_a_correct_service_keeps_is_a_note(watch, kind):
    await serve_with(kind())
    assert watch.findings == []
    assert {note.path for note in watch.notes} == {f"desk.{kind.__name__}.held"}
    assert {run.start for run in watch.runs} == {"clean"}


@pytest.mark.parametrize("kind", [UsersToken, ShortName, AccountNumber, WholePayload])
async def test_what_is_made_from_a_tasks_arguments_is_kept_however_short(watch, kind):
    await serve_with(kind())
    assert {(each.path, each.evidence, each.severity) for each in watch.findings} == {
        (f"desk.{kind.__name__}.held", "kept", "warning")
    }


async def test_a_sum_that_happens_to_equal_an_argument_is_only_changed(watch):
    await serve_with(Counts())
    assert (watch.findings, {note.evidence for note in watch.notes}) == ([], {"changed"})


async def test_a_store_says_that_it_holds_data_and_is_noted_once(watch):
    await serve_with(Caches())
    assert [(note.evidence, note.lowered) for note in watch.notes] == [("kept", "store")]


async def test_a_note_blocks_nothing(start_watching):
    watch = start_watching('workflow."agent:desk" = { on_leak = "block", carries_forward = "nothing" }')
    await serve_with(Limits())
    assert ([run.outcome for run in watch.runs], watch.findings) == (["completed"] * 3, [])


async def test_a_busy_service_with_a_limiter_and_a_counter_is_silent(watch):
    stats, gate = {"requests": 0, "in_flight": 0}, asyncio.Semaphore(5)

    class Meter(AgentMiddleware):
        async def process(self, context, call_next):
            async with gate:
                stats["requests"] += 1
                stats["in_flight"] += 1
                await call_next()
                stats["in_flight"] -= 1

    agent = Agent(client=OfflineModel(), name="desk", middleware=[Meter(), Limits()])

    async def ask(number):
        with holdover.scope(tenant=f"tenant {number % 7}"):
            given = {"who": f"user {number % 7}", "page": number}
            await agent.run(
                f"Where is parcel {number}?", session=agent.create_session(), function_invocation_kwargs=given
            )

    await asyncio.gather(*map(ask, range(120)))
    assert (watch.findings, {run.start for run in watch.runs}) == ([], {"clean"})
    assert 0 < len(watch.notes) < 6


async def test_the_application_replaces_a_setting_of_a_reused_executor_while_a_handler_waits(watch):
    waiting, replaced = asyncio.Event(), asyncio.Event()

    async def convert(step, text, ctx):
        waiting.set()
        await replaced.wait()
        return len(text) * step.rate

    flow = chain(step := Step(convert, rate=1.0))
    first = asyncio.ensure_future(flow.run(FIRST))
    await waiting.wait()
    step.rate = 1.1
    replaced.set()
    await first
    await flow.run(SECOND)
    assert graded(watch) == {("step.rate", "changed", "note", "no-writer")}


async def test_every_owner_in_one_field_is_named(start_watching):
    watch = start_watching("plain_scope = true")
    flow = chain(Step(lambda step, text, _: step.seen.append(text), seen=[]))
    for tenant, text in (("north", FIRST), ("south", SECOND), ("east", "hello")):
        with holdover.scope(tenant=tenant):
            await flow.run(text)
    last = watch.findings[-1]
    assert {side.tenant for side in (last.written, *last.also_written)} == {"north", "south"}


async def test_the_line_that_wrote_is_named_without_its_strings(watch):
    def note(step, text, ctx):
        step.seen["last"] = "Key 0042: " + text

    await two_tenants(chain(Step(note, seen={})).run)
    (finding,) = watch.findings
    assert finding.line.endswith(f"test_grades.py:{note.__code__.co_firstlineno + 1}")
    assert finding.code == 'step.seen["last"] = "..." + text'


async def test_a_providers_own_token_is_not_made_from_what_it_adds_to_the_context(watch):
    class Signs(ContextProvider):
        token = None

        async def before_run(self, *, context, **_):
            self.token = uuid.uuid4().hex
            context.extend_instructions(self.source_id, f"Asked in {len(context.input_messages)} messages")

    await two_tenants(Agent(client=OfflineModel(), name="desk", context_providers=[Signs("signs")]).run)
    assert (watch.findings, {note.evidence for note in watch.notes}) == ([], {"changed"})


REQUEST = contextvars.ContextVar("request")


@pytest.mark.parametrize("place", ["attribute", "context variable"])
async def test_what_the_application_sets_up_for_each_request_is_that_requests_though_two_ask_the_same(watch, place):
    flow = chain(step := Step(lambda step, *_: (step.request, REQUEST.get(None)), request=None))
    for number, tenant in enumerate(("north", "south", "east")):
        request = {"text": f"They wrote: {FIRST}", "asked": FIRST, "number": number}
        REQUEST.set(request) if place == "context variable" else setattr(step, "request", request)
        with holdover.scope(tenant=tenant):
            await flow.run(FIRST)
    assert watch.findings == []


async def test_what_the_application_keeps_of_a_run_is_that_runs(watch):
    flow = chain(step := Step(lambda step, *_: step.seen, seen=[]))
    for text in (FIRST, SECOND):
        await flow.run(text)
        step.seen.append(text)
    assert [(each.evidence, each.written.run) for each in watch.findings] == [("kept", watch.runs[0].run)]


@pytest.mark.parametrize("client", ["httpx.Client", "httpx2.AsyncClient", "requests.Session"])
async def test_a_shared_http_client_keeps_headers_and_cookies(watch, client):
    package, name = client.split(".")
    web = getattr(pytest.importorskip(package), name)()

    def sign_in(step, text, ctx):
        if text == FIRST:
            web.headers["X-On-Behalf-Of"] = f"Bearer {text.split()[-1]}"
            web.cookies.set("balancer", uuid.uuid4().hex)

    await two_tenants(lambda text: chain(Step(sign_in)).run(text))
    found = {
        (re.search("headers|cookies", path)[0], evidence, severity) for path, evidence, severity, _ in graded(watch)
    }
    assert found == {("headers", "kept", "warning"), ("cookies", "changed", "note")}

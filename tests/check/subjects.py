"""Programs for `holdover check` to check. The real OpenAI clients get a local address from the tests."""

import asyncio
import json
import sys
import threading
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from agent_framework import (
    Agent,
    Executor,
    WorkflowBuilder,
    WorkflowContext,
    executor,
    handler,
    response_handler,
    workflow,
)
from agent_framework.openai import OpenAIChatClient, OpenAIChatCompletionClient
from agent_framework.orchestrations import GroupChatBuilder, HandoffBuilder, MagenticBuilder
from pydantic import BaseModel

LAST = Path("last.txt")


def agent(name="writer", **more):
    return Agent(client=OpenAIChatClient(), name=name, description=name, **more)


def graph(start):
    return WorkflowBuilder(start_executor=start, name="support").build()


def swap(text):
    before = LAST.read_text() if LAST.exists() else ""
    LAST.write_text(text)
    return before


def fresh():
    return graph(agent())


shared = fresh()
shared_local = graph(Agent(client=OpenAIChatCompletionClient(), name="writer"))
one_conversation = agent(default_options={"conversation_id": "conv_1"})


def remember(note: str) -> str:
    return swap(note)


remembering = agent(tools=[remember])


class Ticket(BaseModel):
    text: str
    urgent: bool


async def structured():
    @executor(id="triage")
    async def triage(ticket: Ticket, ctx: WorkflowContext[None, str]):
        response = await agent().run(ticket.text, options={"response_format": Ticket})
        await ctx.yield_output(response.value.text)

    return graph(triage)


def magentic():
    team = [agent("a"), agent("b")]
    return MagenticBuilder(participants=team, manager_agent=agent("boss"), enable_plan_review=True).build()


def group_chat():
    return GroupChatBuilder(participants=[agent("a"), agent("b")], orchestrator_agent=agent("boss")).build()


def handoff():
    team = [agent(name, require_per_service_call_history_persistence=True) for name in "ab"]
    return HandoffBuilder(participants=team).with_start_agent(team[0]).build()


class Step(Executor):
    def __init__(self, work, name="step"):
        super().__init__(name)
        self.work = work

    @handler
    async def go(self, text: str, ctx: WorkflowContext[str, str]):
        await self.work(self, text, ctx)


def in_output():
    return graph(Step(lambda self, text, ctx: ctx.yield_output(swap(text))))


def in_state():
    async def keep(self, text, ctx):
        self.draft = swap(text)

    return graph(Step(keep))


def when_overlapping():
    async def race(self, text, ctx):
        swap(text)
        await asyncio.sleep(0.05)
        await ctx.yield_output(LAST.read_text())

    return graph(Step(race))


def after_failure():
    async def begin(self, text, ctx):
        with LAST.open("a") as file:
            file.write(text)
        await ctx.send_message(text)

    first, last = Step(begin), Step(lambda self, text, ctx: ctx.yield_output(swap("")), "last")
    return WorkflowBuilder(start_executor=first).add_edge(first, last).build()


@dataclass
class Approval:
    granted: bool


class Asks(Executor):
    @handler
    async def ask(self, text: str, ctx: WorkflowContext):
        await ctx.request_info(text, Approval)

    @response_handler
    async def go_on(self, text: str, approval: Approval, ctx: WorkflowContext[None, str]):
        await ctx.yield_output(swap(text) if approval.granted else "")


def after_approval():
    return graph(Asks("asks"))


def raises():
    return graph(Step(lambda *_: 1 / 0))


def exits():
    sys.exit(0)


def hangs():
    return graph(Step(lambda *_: asyncio.Event().wait()))


def quotes_a_customer():
    @executor
    async def look_up(text: str, ctx: WorkflowContext) -> None:
        raise LookupError("no account for " + "Ada Example".lower())

    return graph(look_up)


def parses_json():
    @executor
    async def parse(text: str, ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output(json.loads((await agent().run(text)).text)["summary"])

    return graph(parse)


front = fresh().as_agent()


@workflow
async def functional(text: str) -> str:
    return swap(text)


def hangs_in_a_thread():
    @executor
    def wait(text: str, ctx: WorkflowContext) -> None:
        threading.Event().wait()

    return graph(wait)


def fails_in_a_library():
    return json.loads("")


REPLIES = Path("replies.json")
asking = ContextVar("asking", default="nobody")


def cached(key):
    async def answer(self, text, ctx):
        replies = json.loads(REPLIES.read_text()) if REPLIES.exists() else {}
        if key(text) not in replies:
            replies[key(text)] = (await agent().run(text)).text
            REPLIES.write_text(json.dumps(replies))
        await ctx.yield_output(replies[key(text)])

    return graph(Step(answer))


def cached_by_question():
    return cached(str)


def cached_by_tenant(customer):
    return cached(lambda text: customer + text)


def cached_by_caller():
    return cached(lambda text: asking.get() + text)


def cached_by_account(account, retries=3, *, tenant_id=None):
    assert account == {"of": tenant_id}
    return cached(lambda text: account["of"] + text)


@contextmanager
def as_caller(tenant):
    token = asking.set(tenant)
    with suppress(ZeroDivisionError):
        yield
    asking.reset(token)


@asynccontextmanager
async def with_account(tenant):
    yield {"of": tenant}


def stops_holdover():
    import holdover

    holdover.uninstrument()
    return fresh()

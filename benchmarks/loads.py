"""The programs that the benchmarks run.

Each load returns a function that gets one run ready, and returns it to be awaited. Only the awaiting is timed.
"""

import asyncio
import base64
import itertools
import random
import sys
from functools import partial
from pathlib import Path

import pydantic
from agent_framework import (
    Agent,
    BaseChatClient,
    ChatResponse,
    ChatResponseUpdate,
    Content,
    ContextProvider,
    Executor,
    Message,
    WorkflowBuilder,
    WorkflowContext,
    handler,
    tool,
)
from agent_framework.orchestrations import MagenticBuilder, SequentialBuilder

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
from offline import OfflineModel, StallingManager

_random = random.Random(0)
_WORDS = ["".join(_random.choices("etaoinshrdlucmfw", k=_random.randint(2, 9))) for _ in range(20_000)]
WORDS_IN_100_KB = 15_400


def sentence(words=20):
    """Text that has not been seen before, so that no cache of holdover's is of help."""
    return " ".join(_random.choices(_WORDS, k=words)) + "."


class Model(OfflineModel):
    def __init__(self, reply=lambda prompt: sentence()):
        super().__init__(self._answer)
        self._say = reply

    def _answer(self, prompt):
        self.prompts.clear()
        del self.input_tokens[:-1]
        return self._say(prompt)


class BareModel(BaseChatClient):
    """With no tool loop, middleware or telemetry of its own, and no work for each message."""

    def __init__(self, pieces=3):
        super().__init__()
        self._pieces = pieces

    def _inner_get_response(self, *, stream, **_):
        async def whole():
            return ChatResponse(messages=Message("assistant", [sentence()]))

        async def updates():
            for _ in range(self._pieces):
                await asyncio.sleep(0)
                yield ChatResponseUpdate(role="assistant", contents=[Content.from_text(sentence(2))])

        return self._build_response_stream(updates()) if stream else whole()


class Step(Executor):
    def __init__(self, name):
        super().__init__(id=name)
        self.count = 0
        self.seen = []

    @handler
    async def step(self, text: str, ctx: WorkflowContext[str]) -> None:
        self.count += 1
        self.seen.append(text)
        await ctx.send_message(text)


def _in_a_row(steps, text=None):
    builder = WorkflowBuilder(start_executor=steps[0], max_iterations=len(steps) + 1)
    for source, target in itertools.pairwise(steps):
        builder.add_edge(source, target)
    return partial(builder.build().run, text or sentence())


def chain(size=10):
    return lambda: _in_a_row([Step(f"step{number}") for number in range(size)])


def fan_out(size=50):
    def ready():
        start, branches = Step("start"), [Step(f"step{number}") for number in range(size)]
        return partial(WorkflowBuilder(start_executor=start).add_fan_out_edges(start, branches).build().run, sentence())

    return ready


def agents(size=3, words=20):
    model = Model()

    def ready():
        team = [Agent(client=model, name=f"agent{n}", instructions="Answer in one sentence.") for n in range(size)]
        return partial(SequentialBuilder(participants=team).build().run, sentence(words))

    return ready


def magentic(size=3):
    model = Model()

    def ready():
        worker = Agent(client=model, name="worker", description="Works.")
        return partial(
            MagenticBuilder(participants=[worker], manager=StallingManager("worker", size)).build().run, sentence()
        )

    return ready


def sessions(size=1_000, count=20):
    agent = Agent(client=BareModel(), name="chat")
    chats = [agent.create_session() for _ in range(count)]
    for chat in chats:
        said = [Message(("user", "assistant")[number % 2], [sentence()]) for number in range(size)]
        chat.state["in_memory"] = {"messages": said}
    turns = itertools.cycle(chats)
    return lambda: partial(agent.run, sentence(), session=next(turns))


def many_globals(size=200):
    """Five executors call ten helpers, which between them name texts, numbers, lists and dicts that never change."""
    kinds = (sentence, _random.random, lambda: sentence(5).split(), lambda: dict.fromkeys(sentence(5).split(), 1))
    module = {f"SETTING_{number}": kinds[number % 4]() for number in range(size)} | {"__name__": __name__, **globals()}
    for part in range(10):
        exec(f"def helper_{part}(): return {', '.join(f'SETTING_{n}' for n in range(part, size, 10))}", module)
    exec(
        "class Configured(Executor):\n"
        "    @handler\n"
        "    async def step(self, text: str, ctx: WorkflowContext[str]) -> None:\n"
        f"        {', '.join(f'helper_{part}()' for part in range(10))}\n"
        "        await ctx.send_message(text)",
        module,
    )
    return lambda: _in_a_row([module["Configured"](id=f"step{number}") for number in range(5)])


class Reader(Executor):
    def __init__(self, name, shared):
        super().__init__(id=name)
        self.shared = shared

    @handler
    async def read(self, text: str, ctx: WorkflowContext[str]) -> None:
        await ctx.send_message(text if self.shared is not None else "")


def _sharing(shared):
    return lambda: _in_a_row([Reader(f"step{number}", shared) for number in range(5)])


class Caches:
    def __init__(self, count):
        for number in range(count):
            setattr(self, f"cache{number}", {f"key {number} {entry}": f"value {entry}" for entry in range(2_500)})


def caches(count=30):
    return _sharing(Caches(count))


class Product(pydantic.BaseModel):
    name: str
    price: float
    tags: list[str]


def models(size=15_000):
    return _sharing([Product(name=f"part {number}", price=number / 4, tags=["new"]) for number in range(size)])


def embeddings(size=2_000):
    return _sharing({f"page {number}": [_random.random() for _ in range(1_536)] for number in range(size)})


def strings_array(size=200_000):
    import numpy

    return _sharing(numpy.array([sentence(4) for _ in range(size)]))


def tools(count=25):
    def made(number):
        def look_up(query: str, limit: int = 5) -> str:
            return query

        return tool(look_up, name=f"look_up_{number}", description=sentence(30))

    agent = Agent(client=Model(), name="desk", instructions=sentence(1_500), tools=list(map(made, range(count))))
    return lambda: partial(agent.run, sentence(), session=agent.create_session())


def _long_text():
    return "\n".join(sentence(77) for _ in range(WORDS_IN_100_KB // 77))


def retrieved():
    class Retriever(ContextProvider):
        async def before_run(self, *, context, **_):
            context.extend_messages(self, [Message("user", [texts.pop()])])

    agent, texts = Agent(client=BareModel(), name="desk", context_providers=[Retriever("documents")]), []
    return lambda: texts.append(_long_text()) or partial(agent.run, sentence())


def long_input():
    agent = Agent(client=BareModel(), name="desk")
    return lambda: partial(agent.run, _long_text())


def yardstick():
    async def split(text):
        return set(text.lower().split())

    return lambda: partial(split, _long_text())


def tool_result():
    def search() -> str:
        """Finds documents."""
        return texts.pop()

    calls, texts = itertools.count(), []
    model = Model(
        lambda prompt: sentence() if len(prompt) > 1 else Content.from_function_call(f"c{next(calls)}", "search")
    )
    agent = Agent(client=model, name="desk", tools=[search])
    return lambda: texts.append(_long_text()) or partial(agent.run, sentence())


def image():
    def ready():
        uri = f"data:image/png;base64,{base64.b64encode(_random.randbytes(500_000)).decode()}"
        return partial(agent.run, Message("user", [sentence(), Content.from_uri(uri, media_type="image/png")]))

    agent = Agent(client=BareModel(), name="desk")
    return ready


async def _drain(agent, text, **options):
    await agent.run(text, stream=True, **options).get_final_response()


def long_stream(pieces=2_000):
    agent = Agent(client=BareModel(pieces), name="desk")
    return lambda: partial(_drain, agent, sentence())


class Scratch(ContextProvider):
    def __init__(self):
        super().__init__("scratch")
        self.by_session = {}

    async def before_run(self, *, session, context, **_):
        self.by_session[session.session_id] = [message.text for message in context.input_messages]

    async def after_run(self, *, session, **_):
        del self.by_session[session.session_id]


def streams(at_once=600):
    """One of its runs is this many streams."""
    agent = Agent(client=BareModel(20), name="desk", context_providers=[Scratch()])

    async def run(asked):
        await asyncio.gather(*(_drain(agent, text, session=session) for text, session in asked))

    return lambda: partial(run, [(sentence(), agent.create_session()) for _ in range(at_once)])


class Lookup(Executor):
    def __init__(self, table):
        super().__init__(id="lookup")
        self.table = table

    @handler
    async def find(self, key: str, ctx: WorkflowContext[None, str]) -> None:
        if key.startswith("write "):
            self.table[key.removeprefix("write ")] = "changed"
        await ctx.yield_output(str(self.table.get(key)))


def table(size=100_000, entry=lambda number: f"price {number}"):
    lookup = Lookup({f"item{number}": entry(number) for number in range(size)})
    return lambda key="item7": _in_a_row([lookup], key)


def nested_table(size=100_000):
    return table(size, lambda number: {"price": number / 4, "name": f"part {number}", "tags": ["new", "sale"]})

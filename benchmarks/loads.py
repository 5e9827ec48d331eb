"""The programs that the benchmarks run. Each load returns an async function that makes one run."""

import itertools
import random
import sys
from pathlib import Path

from agent_framework import Agent, Executor, Message, WorkflowBuilder, WorkflowContext, handler
from agent_framework.orchestrations import MagenticBuilder, SequentialBuilder

sys.path.insert(0, str(Path(__file__).parents[1] / "examples"))
from offline import OfflineModel, StallingManager

_random = random.Random(0)
_WORDS = ["".join(_random.choices("etaoinshrdlucmfw", k=_random.randint(2, 9))) for _ in range(20_000)]


def sentence(words=20):
    """Text that has not been seen before, so that no cache of holdover's is of help."""
    return " ".join(_random.choices(_WORDS, k=words)) + "."


class Model(OfflineModel):
    def __init__(self):
        super().__init__(self._answer)

    def _answer(self, prompt):
        self.prompts.clear()
        del self.input_tokens[:-1]
        return sentence()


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


def _in_a_row(steps):
    builder = WorkflowBuilder(start_executor=steps[0], max_iterations=len(steps) + 1)
    for source, target in itertools.pairwise(steps):
        builder.add_edge(source, target)
    return builder.build()


def chain(size=10):
    async def run():
        await _in_a_row([Step(f"step{number}") for number in range(size)]).run(sentence())

    return run


def agents(size=3, words=20):
    model = Model()

    async def run():
        team = [Agent(client=model, name=f"agent{n}", instructions="Answer in one sentence.") for n in range(size)]
        await SequentialBuilder(participants=team).build().run(sentence(words))

    return run


def magentic(size=3):
    model = Model()

    async def run():
        worker = Agent(client=model, name="worker", description="Works.")
        await MagenticBuilder(participants=[worker], manager=StallingManager("worker", size)).build().run(sentence())

    return run


def session(size=1_000):
    agent = Agent(client=Model(), name="chat")
    chat = agent.create_session()
    history = [Message(("user", "assistant")[number % 2], [sentence()]) for number in range(size)]
    chat.state["in_memory"] = {"messages": history}

    async def run():
        stored = chat.state["in_memory"]
        if len(stored["messages"]) > size + 30:  # keeps it near its size
            stored["messages"] = stored["messages"][-size:]
        await agent.run(sentence(), session=chat)

    return run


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

    async def run(key="item7"):
        await WorkflowBuilder(start_executor=lookup).build().run(key)

    return run


def nested_table(size=100_000):
    return table(size, lambda number: {"price": number / 4, "name": f"part {number}", "tags": ["new", "sale"]})


class Price(Executor):
    def __init__(self, name, prices):
        super().__init__(id=name)
        self.prices = prices

    @handler
    async def price(self, text: str, ctx: WorkflowContext[str]) -> None:
        await ctx.send_message(self.prices.get(text, text))


def shared_settings(size=3_000):
    """Ten fresh executors are given one dict, which none of them changes."""
    prices = {f"item{number}": f"price {number}" for number in range(size)}

    async def run():
        await _in_a_row([Price(f"price{number}", prices) for number in range(10)]).run(sentence())

    return run

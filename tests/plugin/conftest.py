import textwrap
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
APP = """
import asyncio
from agent_framework import Agent, Executor, WorkflowBuilder, WorkflowContext, handler
from offline import OfflineModel

ORDER = "Please refund order 88213 to the card that ends in 4417, since the parcel never arrived"
TRAINS = "Which trains run from the airport to the old town after midnight on weekdays in winter"

def build(name="support", **model):
    writer = Agent(client=OfflineModel(**model), name="writer")
    return WorkflowBuilder(start_executor=writer, name=name).build()

class Counter(Executor):
    def __init__(self):
        super().__init__("counter")
        self.seen = []

    @handler
    async def count(self, text: str, ctx: WorkflowContext[None, int]):
        self.seen.append(text)
        await ctx.yield_output(len(self.seen))

def counting():
    return WorkflowBuilder(start_executor=Counter(), name="counting").build()

def run(workflow, *texts):
    async def each():
        for text in texts:
            await workflow.run(text)
    asyncio.run(each())

CALLS = [0]

class Tallying(Executor):
    @handler
    async def count(self, text: str, ctx: WorkflowContext):
        CALLS[0] += 1

def note():
    for text in (ORDER, TRAINS):
        run(WorkflowBuilder(start_executor=Tallying("tallying")).build(), text)

def skip_some():
    counter = Counter()
    for _ in range(5000):
        counter.seen = [counter.seen]
    run(WorkflowBuilder(start_executor=counter).build(), ORDER)

def leak(make=build):
    run(make(), ORDER, TRAINS)
"""


@pytest.fixture
def suite(pytester):
    """Runs a user's test file. A process of its own takes seconds, so it is used only where that matters."""
    from agent_framework import Agent, AgentExecutor, WorkflowBuilder  # noqa: F401  (pytester unloads later imports)

    import holdover.pytest_plugin.hooks

    pytester.makepyfile(app=APP)
    pytester.makeini(
        f"[pytest]\npythonpath = . {EXAMPLES}\nasyncio_default_fixture_loop_scope = function\n"
        "addopts = --strict-markers -p no:cacheprovider"
    )

    def run(source, *arguments, own_process=False):
        pytester.makepyfile(test_it="import pytest, holdover\nfrom app import *\n" + textwrap.dedent(source))
        return (pytester.runpytest_subprocess if own_process else pytester.runpytest_inprocess)(*arguments)

    yield run
    holdover.uninstrument()

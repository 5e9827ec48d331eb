"""One workflow serves two users, and its executor remembers the first."""

import asyncio
import sys

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler

REQUESTS = ["Please cancel my order.", "Where is my parcel?"]


class History(Executor):
    def __init__(self):
        super().__init__(id="history")
        self.seen = []

    @handler
    async def note(self, request: str, ctx: WorkflowContext[None, str]) -> None:
        self.seen.append(request)
        await ctx.yield_output(f"seen {len(self.seen)}")


def build():
    return WorkflowBuilder(start_executor=History(), name="intake").build()


async def leaking():
    """The workflow is built once."""
    workflow = build()
    for request in REQUESTS:
        print(*(await workflow.run(request)).get_outputs())


async def cured():
    """A factory builds it for each task."""
    for request in REQUESTS:
        print(*(await build().run(request)).get_outputs())


if __name__ == "__main__":
    asyncio.run(cured() if "--cured" in sys.argv else leaking())

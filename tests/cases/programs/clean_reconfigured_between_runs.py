"""The application, not a run, changes a setting between two runs."""
# expect: none

import asyncio

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, outputs, truth


class Greet(Executor):
    def __init__(self):
        super().__init__(id="greet")
        self.greetings = ["hello"]

    @handler
    async def greet(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output(f"{self.greetings[-1]} {text}")


async def main():
    greet = Greet()
    flow = WorkflowBuilder(start_executor=greet).build()
    await flow.run(A)
    greet.greetings.append("good evening")
    truth(A_MARK in await outputs(flow, B))


asyncio.run(main())

"""A table of constants and a lock are set up on first use."""
# expect: none

import asyncio

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, outputs, truth


class Worker(Executor):
    def __init__(self):
        super().__init__(id="e")
        self.rates = None

    @handler
    async def go(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        if self.rates is None:
            self.rates = {"eur": 1.0, "usd": 1.1}
        if not hasattr(self, "lock"):
            self.lock = asyncio.Lock()
        await ctx.yield_output(str(self.rates))


async def main():
    flow = WorkflowBuilder(start_executor=Worker()).build()
    await flow.run(A)
    truth(A_MARK in await outputs(flow, B))


asyncio.run(main())

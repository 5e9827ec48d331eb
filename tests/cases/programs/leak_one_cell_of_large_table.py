"""One entry in the middle of 50,000 is overwritten."""
# expect: carried-state
# path: prices.table

import asyncio

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, outputs, truth


class Prices(Executor):
    def __init__(self):
        super().__init__(id="prices")
        self.table = {f"item{i}": "list price" for i in range(50_000)}

    @handler
    async def quote(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output(self.table["item31337"])
        self.table["item31337"] = text


async def main():
    flow = WorkflowBuilder(start_executor=Prices()).build()
    await flow.run(A)
    truth(A_MARK in await outputs(flow, B))


asyncio.run(main())

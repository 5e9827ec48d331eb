"""The outer workflow is fresh each time, and the inner one is not."""
# expect: carried-state
# path: items

import asyncio

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, WorkflowExecutor, handler
from kit import A_MARK, A, B, outputs, truth


class Collect(Executor):
    def __init__(self):
        super().__init__(id="collect")
        self.items = []

    @handler
    async def add(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        self.items.append(text)
        await ctx.yield_output(str(self.items))


async def main():
    inner = WorkflowBuilder(start_executor=Collect()).build()

    def build():
        return WorkflowBuilder(start_executor=WorkflowExecutor(inner, id="sub", allow_direct_output=True)).build()

    await build().run(A)
    truth(A_MARK in await outputs(build(), B))


asyncio.run(main())

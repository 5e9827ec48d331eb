"""A reused executor puts everything back before the run ends."""
# expect: none

import asyncio

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, outputs, truth


class Batch(Executor):
    def __init__(self):
        super().__init__(id="batch")
        self.pending, self.count = [], 0

    @handler
    async def send(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        self.pending.append(text)
        self.count += 1
        ctx.set_state("busy", text)
        await ctx.yield_output(str(self.pending))
        self.pending, self.count = [], 0
        ctx.state.delete("busy")


async def main():
    flow = WorkflowBuilder(start_executor=Batch()).build()
    await flow.run(A)
    truth(A_MARK in await outputs(flow, B))


asyncio.run(main())

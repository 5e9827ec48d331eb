"""The executor cleans up at the end, but the first run fails before that."""
# expect: carried-state
# path: batch.pending

import asyncio

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, outputs, truth


class Batch(Executor):
    def __init__(self):
        super().__init__(id="batch")
        self.pending = []

    @handler
    async def send(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        self.pending.append(text)
        if A_MARK in text:
            raise TimeoutError(text)
        await ctx.yield_output(str(self.pending))
        self.pending.clear()


async def main():
    flow = WorkflowBuilder(start_executor=Batch()).build()
    try:
        await flow.run(A)
    except TimeoutError:
        pass
    truth(A_MARK in await outputs(flow, B))


asyncio.run(main())

"""The first task's value is kept as if it were set-up."""
# expect: carried-state

import asyncio

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, outputs, truth


class Worker(Executor):
    def __init__(self):
        super().__init__(id="e")
        self.user = None

    @handler
    async def go(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        match text.split():
            case [who, *_]:
                pass
        if self.user is None:
            self.user = dict.fromkeys([who])
        await ctx.yield_output(str(self.user))


async def main():
    flow = WorkflowBuilder(start_executor=Worker()).build()
    await flow.run(A)
    truth(A_MARK in await outputs(flow, B))


asyncio.run(main())

"""What ctx.set_state stored is still there in the next run."""
# expect: carried-state
# path: last_request

import asyncio

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, outputs, truth


class Remember(Executor):
    @handler
    async def keep(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output(str(ctx.get_state("last_request")))
        ctx.set_state("last_request", text)


async def main():
    flow = WorkflowBuilder(start_executor=Remember(id="remember")).build()
    await flow.run(A)
    truth(A_MARK in await outputs(flow, B))


asyncio.run(main())

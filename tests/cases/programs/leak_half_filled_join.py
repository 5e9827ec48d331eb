"""One branch fails, and the other's result waits in the join for the next run. No executor holds it."""
# expect: carried-state

import asyncio

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, outputs, truth


class Relay(Executor):
    @handler
    async def relay(self, text: str, ctx: WorkflowContext[str]) -> None:
        if self.id == "fragile" and A_MARK in text:
            await asyncio.sleep(0.05)
            raise ConnectionError("down")
        await ctx.send_message(text)


class Join(Executor):
    @handler
    async def join(self, parts: list[str], ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output(str(parts))


async def main():
    start, quick, slow, fragile = (Relay(id=name) for name in ("start", "quick", "slow", "fragile"))
    builder = WorkflowBuilder(start_executor=start).add_fan_out_edges(start, [quick, slow]).add_edge(slow, fragile)
    flow = builder.add_fan_in_edges([quick, fragile], Join(id="join")).build()
    try:
        await flow.run(A)
    except ConnectionError:
        pass
    truth(A_MARK in await outputs(flow, B))


asyncio.run(main())

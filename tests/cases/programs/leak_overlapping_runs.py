"""Two fresh workflows run at once and share a dict that is empty when both start and when both end."""
# expect: carried-state
# path: scratch

import asyncio

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, B_MARK, A, B, outputs, truth


class Put(Executor):
    def __init__(self, scratch):
        super().__init__(id="put")
        self.scratch = scratch

    @handler
    async def put(self, text: str, ctx: WorkflowContext[int]) -> None:
        await asyncio.sleep(0.02 if A_MARK in text else 0.06)
        self.scratch["request"] = text
        await ctx.send_message(1)


class Wait(Executor):
    @handler
    async def wait(self, n: int, ctx: WorkflowContext[int]) -> None:
        await asyncio.sleep(0.3)
        await ctx.send_message(n)


class Take(Executor):
    def __init__(self, scratch):
        super().__init__(id="take")
        self.scratch = scratch

    @handler
    async def take(self, n: int, ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output(self.scratch.pop("request", "nothing"))


async def main():
    scratch = {}

    def build():
        put, wait = Put(scratch), Wait(id="wait")
        return WorkflowBuilder(start_executor=put).add_edge(put, wait).add_edge(wait, Take(scratch)).build()

    first, _ = await asyncio.gather(outputs(build(), A), outputs(build(), B))
    truth(B_MARK in first)


asyncio.run(main())

"""Fresh executors share a default argument's dict, whose keys are users' texts."""
# expect: carried-state
# path: lookup.cache

import asyncio
import gc

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, outputs, truth


class Lookup(Executor):
    def __init__(self, cache={}):
        super().__init__(id="lookup")
        self.cache = cache

    @handler
    async def find(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        self.cache[text.split()[0]] = len(text)
        await ctx.yield_output(str(sorted(self.cache)))


async def main():
    await WorkflowBuilder(start_executor=Lookup()).build().run(A)
    gc.collect()
    truth(A_MARK in await outputs(WorkflowBuilder(start_executor=Lookup()).build(), B))


asyncio.run(main())

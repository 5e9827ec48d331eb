"""A function executor appends to a module's list."""
# expect: carried-state
# path: RECENT

import asyncio

from agent_framework import WorkflowBuilder, WorkflowContext, executor
from kit import A_MARK, A, B, outputs, truth

RECENT = []


async def main():
    def build():
        @executor(id="recent")
        async def recent(text: str, ctx: WorkflowContext[None, str]) -> None:
            RECENT.append(text)
            await ctx.yield_output(str(RECENT))

        return WorkflowBuilder(start_executor=recent).build()

    await build().run(A)
    truth(A_MARK in await outputs(build(), B))


asyncio.run(main())

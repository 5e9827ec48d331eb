"""Everything is built fresh, but the list belongs to the class."""
# expect: carried-state
# path: notes

import asyncio

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, outputs, truth


class Notes(Executor):
    notes = []

    @handler
    async def note(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        self.notes.append(text)
        await ctx.yield_output(" | ".join(self.notes))


async def main():
    await WorkflowBuilder(start_executor=Notes(id="n")).build().run(A)
    truth(A_MARK in await outputs(WorkflowBuilder(start_executor=Notes(id="n")).build(), B))


asyncio.run(main())

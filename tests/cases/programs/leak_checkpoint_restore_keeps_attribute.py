"""An executor saves nothing to checkpoints, so a rollback leaves what it wrote after one."""
# expect: carried-state
# path: ledger.entries

import asyncio

from agent_framework import Executor, InMemoryCheckpointStorage, WorkflowBuilder, WorkflowContext, executor, handler
from kit import A, truth


class Ledger(Executor):
    def __init__(self):
        super().__init__(id="ledger")
        self.entries = []

    @handler
    async def book(self, text: str, ctx: WorkflowContext[None, int]) -> None:
        self.entries.append(text)
        await ctx.yield_output(len(self.entries))


@executor
async def intake(text: str, ctx: WorkflowContext[str]) -> None:
    await ctx.send_message(text)


async def main():
    storage = InMemoryCheckpointStorage()
    flow = (
        WorkflowBuilder(start_executor=intake, name="books", checkpoint_storage=storage)
        .add_edge(intake, Ledger())
        .build()
    )
    await flow.run(A)
    before = next(c for c in await storage.list_checkpoints(workflow_name="books") if "intake" in c.messages)
    truth((await flow.run(checkpoint_id=before.checkpoint_id)).get_outputs() != [1])


asyncio.run(main())

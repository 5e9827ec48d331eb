"""One task's checkpoint is restored into a workflow that another task used."""
# expect: carried-state

import asyncio

from agent_framework import Executor, InMemoryCheckpointStorage, WorkflowBuilder, WorkflowContext, handler
from kit import A, B, truth


class Worker(Executor):
    def __init__(self, id):
        super().__init__(id=id)
        self.seen = []

    @handler
    async def go(self, text: str, ctx: WorkflowContext[str, str]) -> None:
        self.seen.append(text)
        await ctx.send_message(text)


async def main():
    storage = InMemoryCheckpointStorage()

    def build():
        first, second = Worker("a"), Worker("b")
        return WorkflowBuilder(start_executor=first, name="p", checkpoint_storage=storage).add_edge(
            first, second
        ).build(), second

    await build()[0].run(B)
    saved = next(saved for saved in await storage.list_checkpoints(workflow_name="p") if "a" in saved.messages)
    flow, second = build()
    await flow.run(A)
    await flow.run(checkpoint_id=saved.checkpoint_id)
    truth(A in second.seen)


asyncio.run(main())

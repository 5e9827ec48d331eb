"""Another tenant resumes a checkpoint."""
# expect: prompt-leak
# severity: critical

import asyncio

from agent_framework import Agent, AgentExecutor, InMemoryCheckpointStorage, WorkflowBuilder
from kit import A_MARK, A, Model, caller, truth


async def main():
    model, storage = Model(), InMemoryCheckpointStorage()

    def build():
        first, second = (AgentExecutor(Agent(client=model, name=n)) for n in "ab")
        return (
            WorkflowBuilder(start_executor=first, name="p", checkpoint_storage=storage).add_edge(first, second).build()
        )

    with caller(tenant="a"):
        await build().run(A)
    saved = next(saved for saved in await storage.list_checkpoints(workflow_name="p") if "a" in saved.messages)
    with caller(tenant="b"):
        await build().run(checkpoint_id=saved.checkpoint_id)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

"""One workflow of agents is rolled back to each of its checkpoints in turn."""
# expect: none

import asyncio

from agent_framework import Agent, InMemoryCheckpointStorage
from agent_framework.orchestrations import SequentialBuilder
from apps import Chat
from kit import A, truth


async def main():
    model, storage = Chat(), InMemoryCheckpointStorage()
    agents = [Agent(client=model, name=name) for name in ("writer", "reviewer")]
    flow = SequentialBuilder(participants=agents, checkpoint_storage=storage).build()
    await flow.run(A)
    for checkpoint in await storage.list_checkpoints(workflow_name=flow.name):
        await flow.run(checkpoint_id=checkpoint.checkpoint_id)
    truth(model.doubled(A))


asyncio.run(main())

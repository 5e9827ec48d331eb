"""One user's second turn: a fresh workflow restores the checkpoint, then takes the message, as the framework's hosts
do.
"""
# expect: none

import asyncio

from agent_framework import (
    Agent,
    InMemoryCheckpointStorage,
    WorkflowBuilder,
)
from kit import A_MARK, A, Model, truth


async def main():
    model, storage = Model(), InMemoryCheckpointStorage()

    def build():
        return WorkflowBuilder(name="slogan", start_executor=Agent(client=model, name="writer")).build()

    await build().run(A, checkpoint_storage=storage)
    checkpoint = await storage.get_latest(workflow_name="slogan")
    workflow = build()
    await workflow.run(checkpoint_id=checkpoint.checkpoint_id, checkpoint_storage=storage)
    await workflow.run("Make it shorter.", checkpoint_storage=storage)
    truth(not model.last_saw(A_MARK))


asyncio.run(main())

"""A reused workflow keeps its agent's session, so the model is sent the earlier task."""
# expect: carried-state prompt-leak
# path: writer

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import SequentialBuilder
from kit import A_MARK, A, B, Model, truth


async def main():
    model = Model()
    flow = SequentialBuilder(participants=[Agent(client=model, name="writer")]).build()
    await flow.run(A)
    await flow.run(B)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

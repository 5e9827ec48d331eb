"""The same, with both runs streamed."""
# expect: carried-state prompt-leak

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import SequentialBuilder
from kit import A_MARK, A, B, Model, truth


async def main():
    model = Model()
    flow = SequentialBuilder(participants=[Agent(client=model, name="writer")]).build()
    for task in (A, B):
        async for _ in flow.run(task, stream=True):
            pass
    truth(model.last_saw(A_MARK))


asyncio.run(main())

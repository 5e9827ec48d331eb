"""A reused workflow whose agent stores nothing: only the framework's bookkeeping changes."""
# expect: none

import asyncio

from agent_framework import Agent, InMemoryHistoryProvider
from agent_framework.orchestrations import SequentialBuilder
from kit import A_MARK, A, B, Model, truth


async def main():
    model = Model()
    forgetful = InMemoryHistoryProvider(store_inputs=False, store_outputs=False)
    flow = SequentialBuilder(participants=[Agent(client=model, name="writer", context_providers=[forgetful])]).build()
    await flow.run(A)
    await flow.run(B)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

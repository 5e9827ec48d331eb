"""No message is kept here: the second task continues the first one's conversation on the service."""
# expect: service-carryover

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import SequentialBuilder
from kit import A_MARK, A, B, Model, truth


async def main():
    model = Model(service=True)
    agent = Agent(client=model, name="writer", default_options={"store": True})
    flow = SequentialBuilder(participants=[agent]).build()
    await flow.run(A)
    await flow.run(B)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

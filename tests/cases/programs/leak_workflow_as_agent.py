"""Two sessions talk to one workflow-backed agent, and the second is sent the first's words."""
# expect: prompt-leak

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import SequentialBuilder
from kit import A_MARK, A, B, Model, truth


async def main():
    model = Model()
    front = SequentialBuilder(participants=[Agent(client=model, name="writer")]).build().as_agent(name="front")
    await front.run(A, session=front.create_session())
    await front.run(B, session=front.create_session())
    truth(model.last_saw(A_MARK))


asyncio.run(main())

"""A workflow served as an agent replays its session to an inner agent whose history is on the service."""
# expect: duplicate-history
# never: prompt-leak service-carryover

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import SequentialBuilder
from apps import Chat
from kit import A, truth


async def main():
    model = Chat(stores=True)
    agents = [Agent(client=model, name=name) for name in ("writer", "reviewer")]
    agent = SequentialBuilder(participants=agents).build().as_agent(name="team")
    session = agent.create_session()
    for turn in (A, "make it shorter"):
        await agent.run(turn, session=session)
    truth(model.doubled(A))


asyncio.run(main())

"""A front end posts all the user's questions so far, without the answers, into a session."""
# expect: duplicate-history

import asyncio

from agent_framework import Agent
from apps import Chat
from kit import A, truth


async def main():
    model, asked = Chat(), []
    agent = Agent(client=model, name="guide")
    session = agent.create_session()
    for turn in (A, "why?"):
        asked.append(turn)
        await agent.run(asked, session=session)
    truth(model.doubled(A))


asyncio.run(main())

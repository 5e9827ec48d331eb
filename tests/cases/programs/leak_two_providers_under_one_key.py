"""Two history providers have the same source id, so both load and save one list in the session's state."""
# expect: duplicate-history
# never: prompt-leak carried-state

import asyncio

from agent_framework import Agent, InMemoryHistoryProvider
from apps import Chat
from kit import A, truth


async def main():
    model = Chat()
    agent = Agent(client=model, name="guide", context_providers=[InMemoryHistoryProvider(), InMemoryHistoryProvider()])
    session = agent.create_session()
    for turn in (A, "why?"):
        await agent.run(turn, session=session)
    truth(model.doubled(A))


asyncio.run(main())

"""A user's connection drops mid-answer, so they send the same message again on their session."""
# expect: none

import asyncio

from agent_framework import Agent
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model = Chat()
    agent = Agent(client=model, name="guide")
    for task in (A, B):
        session = agent.create_session()
        await agent.run("hello", session=session)
        async for _ in agent.run(task, session=session, stream=True):
            break
        async for _ in agent.run(task, session=session, stream=True):
            pass
        await agent.run("thank you", session=session)
    truth(model.mixed(A_MARK, B_MARK) or model.doubled(B))


asyncio.run(main())

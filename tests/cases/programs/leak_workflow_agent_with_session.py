"""A sequential workflow is served as an agent, so both the outer and the inner session hold each turn.

https://github.com/microsoft/agent-framework/issues/7756
"""
# expect: duplicate-history
# never: prompt-leak carried-state

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import SequentialBuilder
from apps import Chat
from kit import A, truth


async def main():
    model = Chat()
    agents = [Agent(client=model, name=name) for name in ("writer", "reviewer")]
    agent = SequentialBuilder(participants=agents).build().as_agent(name="team")
    session = agent.create_session()
    for turn in (A, "make it shorter"):
        await agent.run(turn, session=session)
    truth(model.doubled(A))


asyncio.run(main())

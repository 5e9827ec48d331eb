"""Each user's session starts as a copy of a template session, which the first user also wrote to."""
# expect: prompt-leak

import asyncio

from agent_framework import Agent, AgentSession
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model = Chat()
    agent = Agent(client=model, name="guide")
    template = agent.create_session()
    await agent.run(A, session=template)
    session = agent.create_session()
    session.state = AgentSession.from_dict(template.to_dict()).state
    await agent.run(B, session=session)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

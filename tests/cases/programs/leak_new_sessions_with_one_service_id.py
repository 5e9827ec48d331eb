"""Each user gets a new session, and every session names the same conversation on the service."""
# expect: service-carryover

import asyncio

from agent_framework import Agent, AgentSession
from kit import A_MARK, A, B, Model, truth


async def main():
    model = Model(service=True)
    agent = Agent(client=model, name="helpdesk")
    for task in (A, B):
        await agent.run(task, session=AgentSession(service_session_id="conv_support"))
    truth(model.last_saw(A_MARK))


asyncio.run(main())

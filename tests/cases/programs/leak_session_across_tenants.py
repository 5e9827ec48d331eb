"""A plain agent's one session serves two tenants."""
# expect: prompt-leak
# severity: critical

import asyncio

from agent_framework import Agent
from kit import A_MARK, B_MARK, A, B, Model, caller, truth


async def main():
    model = Model()
    agent = Agent(client=model, name="helpdesk")
    session = agent.create_session()
    with caller(tenant=f"{A_MARK}-corp"):
        await agent.run(A, session=session)
    with caller(tenant=f"{B_MARK}-corp"):
        await agent.run(B, session=session)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

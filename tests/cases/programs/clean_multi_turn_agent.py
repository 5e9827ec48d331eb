"""Each user has a session of their own and several turns in it."""
# expect: none

import asyncio

from agent_framework import Agent
from kit import A_MARK, A, B, Model, truth


async def main():
    model = Model()
    agent = Agent(client=model, name="helpdesk")
    sessions = {A: agent.create_session(), B: agent.create_session()}
    for turn in range(3):
        for task, session in sessions.items():
            await agent.run("yes" if turn else task, session=session)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

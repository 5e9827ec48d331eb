"""A stateless server hands each user their response id, and makes a new session from it on the next turn."""
# expect: none

import asyncio

from agent_framework import Agent, AgentSession
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model, latest = Chat(stores=True), {}
    agent = Agent(client=model, name="guide")
    for turn in ("{}", "go on", "go on"):
        for task in (A, B):
            session = AgentSession(service_session_id=latest.get(task))
            await agent.run(turn.format(task), session=session)
            latest[task] = session.service_session_id
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

"""Three agents take turns on one user's session, and a fourth is given its transcript as one text."""
# expect: none

import asyncio

from agent_framework import Agent, AgentSession
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model = Chat()
    *agents, scribe = (Agent(client=model, name=name) for name in ("desk", "billing", "legal", "scribe"))
    for task in (A, B):
        session, said = AgentSession(), [task]
        for agent in agents:
            said.append((await agent.run(said[-1], session=session)).text)
        await scribe.run("Write the minutes of this chat: " + " / ".join(said))
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

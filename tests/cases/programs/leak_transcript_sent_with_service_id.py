"""A host replays the transcript into a session whose conversation the service already holds.

https://github.com/microsoft/agent-framework/issues/7955
"""
# expect: duplicate-history
# never: prompt-leak service-carryover

import asyncio

from agent_framework import Agent, Message
from apps import Chat
from kit import A, truth


async def main():
    model, transcript = Chat(stores=True), []
    agent = Agent(client=model, name="guide")
    session = agent.create_session()
    for turn in (A, "why?"):
        transcript.append(Message("user", [turn]))
        transcript += (await agent.run(transcript, session=session)).messages
    truth(model.doubled(A))


asyncio.run(main())

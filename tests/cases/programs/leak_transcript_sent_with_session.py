"""A chat front end posts the whole transcript, and the server also keeps a session.

https://github.com/microsoft/agent-framework/issues/7930
"""
# expect: duplicate-history
# never: prompt-leak carried-state

import asyncio

from agent_framework import Agent, Message
from apps import Chat
from kit import A, truth


async def main():
    model, transcript = Chat(), []
    agent = Agent(client=model, name="guide")
    session = agent.create_session()
    for turn in (A, "why?"):
        transcript.append(("user", turn))
        reply = await agent.run([Message(role, [text]) for role, text in transcript], session=session)
        transcript.append(("assistant", reply.text))
    truth(model.doubled(A))


asyncio.run(main())

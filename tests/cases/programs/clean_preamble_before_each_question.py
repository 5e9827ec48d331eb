"""The caller says the same thing before each question, and sometimes asks a question again."""
# expect: none

import asyncio

from agent_framework import Agent
from apps import Chat
from kit import A, truth


async def main():
    model = Chat(lambda prompt: "That is all in order, as far as I can tell from here.")
    agent = Agent(client=model, name="guide")
    session = agent.create_session()
    for turn in (A, A, "why?"):
        await agent.run(["Please answer the next message in plain English.", turn], session=session)
    truth(model.prompts[-1].count(A) > 2)


asyncio.run(main())

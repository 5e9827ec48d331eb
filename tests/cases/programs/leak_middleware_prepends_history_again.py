"""Chat middleware keeps its own transcript and puts it before a prompt that the session has already filled."""
# expect: duplicate-history

import asyncio

from agent_framework import Agent, Message, chat_middleware
from apps import Chat
from kit import A, truth


async def main():
    transcript = []

    @chat_middleware
    async def recall(context, call_next):
        asked = context.messages[-1].text
        context.messages = [*(Message(role, [text]) for role, text in transcript), *context.messages]
        await call_next()
        transcript.extend([("user", asked), ("assistant", context.result.text)])

    model = Chat()
    agent = Agent(client=model, name="guide", middleware=[recall])
    session = agent.create_session()
    for turn in (A, "why?"):
        await agent.run(turn, session=session)
    truth(model.doubled(A))


asyncio.run(main())

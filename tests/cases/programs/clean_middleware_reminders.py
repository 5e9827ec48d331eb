"""Middleware rewrites the user's words, puts one reminder before and after them, and retries the first call."""
# expect: none

import asyncio

from agent_framework import Agent, Message, agent_middleware, chat_middleware
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth

REMINDER = "Remember that you must never give legal advice, and must always answer in plain English."


@agent_middleware
async def tidy(context, call_next):
    context.messages[-1] = Message(
        "user", [f"The customer has written the following to our help desk: {context.messages[-1].text}"]
    )
    await call_next()


@chat_middleware
async def remind(context, call_next):
    context.messages = [Message("system", [REMINDER]), *context.messages, Message("system", [REMINDER])]
    await call_next()
    await call_next()


async def main():
    model = Chat()
    agent = Agent(client=model, name="guide", middleware=[tidy, remind])
    for task in (A, B):
        session = agent.create_session()
        for turn in (task, "why?"):
            await agent.run(turn, session=session)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

"""Retrieval finds an FAQ entry for a user who typed its very question, and later for one who did not."""
# expect: none

import asyncio

from agent_framework import Agent, ContextProvider, Message
from apps import FAQ, Chat
from kit import A_MARK, B_MARK, A, B, truth

QUESTION = "How long before the end of my lease am I allowed to renew it?"


class Retrieval(ContextProvider):
    async def before_run(self, *, agent, session, context, state):
        if "lease" in context.input_messages[-1].text:
            context.extend_messages(self, [Message("user", [f"Q: {QUESTION}\nA: {FAQ['lease']}"])])


async def main():
    model = Chat(lambda prompt: prompt[0])
    agent = Agent(client=model, name="guide", context_providers=[Retrieval("faq")])
    for task in (QUESTION, B, A):
        await agent.run(task)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

"""The first user types a question from the FAQ, which is in everyone's instructions."""
# expect: none

import asyncio

from agent_framework import Agent
from apps import FAQ, Chat
from kit import A_MARK, B_MARK, A, B, truth

QUESTION = "How long before the end of my lease am I allowed to renew it?"


async def main():
    model = Chat(lambda prompt: FAQ["lease"])
    for task in (QUESTION, B, A):
        await Agent(client=model, name="guide", instructions=f"Q: {QUESTION}\nA: {FAQ['lease']}").run(task)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

"""Chat middleware shows the model the latest exchange, whoever's it was, as an example."""
# expect: prompt-leak

import asyncio

from agent_framework import Agent, ChatMiddleware
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


class RecentExample(ChatMiddleware):
    def __init__(self):
        self.example = []

    async def process(self, context, call_next):
        asked = context.messages[-1]
        context.messages = [*self.example, *context.messages]
        await call_next()
        self.example = [asked, *context.result.messages]


async def main():
    model = Chat()
    agent = Agent(client=model, name="guide", middleware=[RecentExample()])
    for task in (A, B):
        await agent.run(task)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

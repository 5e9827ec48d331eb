"""Worked examples give the same label more than once, and so does the model."""
# expect: none

import asyncio

from agent_framework import Agent, ContextProvider, InMemoryHistoryProvider, Message
from apps import TOPICS, Chat
from kit import A_MARK, B_MARK, A, B, truth


class Examples(ContextProvider):
    async def before_run(self, *, agent, session, context, state):
        for topic in TOPICS[:3]:
            context.extend_messages(
                self, [Message("user", [f"Where is my {topic}?"]), Message("assistant", ["status_query"])]
            )


async def main():
    model = Chat(lambda prompt: "status_query")
    agent = Agent(client=model, name="router", context_providers=[Examples("examples"), InMemoryHistoryProvider()])
    for task in (A, B):
        session = agent.create_session()
        for turn in (task, "Where is my parcel?", "Where is my parcel?"):
            await agent.run(turn, session=session)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

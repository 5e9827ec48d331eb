"""A participant's provider fetches a longer document after each replan, and repeats the query above it."""
# expect: none

import asyncio

from agent_framework import Agent, ContextProvider, InMemoryHistoryProvider
from agent_framework.orchestrations import MagenticBuilder
from apps import TOPICS, Chat
from kit import A, Manager, truth


class Retrieval(ContextProvider):
    async def before_run(self, *, agent, session, context, state):
        query = context.input_messages[-1].text
        pages = " ".join(f"Page {query[5:8]} on the {topic}." for topic in TOPICS[: int(query[5:8]) + 1])
        context.extend_instructions(self.source_id, f"Found for {query}\n{pages}")


async def main():
    model = Chat()
    worker = Agent(
        client=model,
        name="worker",
        instructions="Check figures.",
        context_providers=[Retrieval("rag"), InMemoryHistoryProvider()],
    )
    await MagenticBuilder(participants=[worker], manager=Manager("worker", replans=3)).build().run(A)
    truth(model.saw("step 001"))


asyncio.run(main())

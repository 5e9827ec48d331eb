"""A provider of the program's own replays the latest exchange, which the history holds too."""
# expect: duplicate-history

import asyncio

from agent_framework import Agent, ContextProvider, InMemoryHistoryProvider
from apps import Chat
from kit import A, truth


class Recent(ContextProvider):
    async def before_run(self, *, agent, session, context, state):
        context.extend_messages(self, state.get("latest", []))

    async def after_run(self, *, agent, session, context, state):
        state["latest"] = [*context.input_messages, *context.response.messages]


async def main():
    model = Chat()
    agent = Agent(client=model, name="guide", context_providers=[InMemoryHistoryProvider(), Recent("recent")])
    session = agent.create_session()
    for turn in (A, "why?"):
        await agent.run(turn, session=session)
    truth(model.doubled(A))


asyncio.run(main())

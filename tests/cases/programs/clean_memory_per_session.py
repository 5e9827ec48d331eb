"""A memory provider keeps its facts in the session, and writes them into the instructions."""
# expect: none

import asyncio

from agent_framework import Agent, ContextProvider, InMemoryHistoryProvider
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


class Memory(ContextProvider):
    async def before_run(self, *, agent, session, context, state):
        facts = "; ".join(state.get("facts", []))
        context.extend_instructions(self.source_id, f"Here is everything that you know about this user so far: {facts}")

    async def after_run(self, *, agent, session, context, state):
        state.setdefault("facts", []).extend(message.text for message in context.input_messages)


async def main():
    model = Chat()
    agent = Agent(client=model, name="guide", context_providers=[InMemoryHistoryProvider(), Memory("memory")])
    sessions = {task: agent.create_session() for task in (A, B)}
    for turn in ("{}", "could you say that again in much simpler words for me", "thanks"):
        for task, session in sessions.items():
            await agent.run(turn.format(task), session=session)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

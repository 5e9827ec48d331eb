"""What leaks is a few words long, and is pasted into the instructions."""
# expect: prompt-leak

import asyncio

from agent_framework import Agent, ContextProvider
from apps import Chat
from kit import A_MARK, B_MARK, B, truth


class LastSaid(ContextProvider):
    said = ""

    async def before_run(self, *, agent, session, context, state):
        context.extend_instructions(self.source_id, f"The user told you earlier: {self.said}")
        self.said = context.input_messages[-1].text


async def main():
    model = Chat()
    agent = Agent(client=model, name="guide", context_providers=[LastSaid("memory")])
    for task in (f"My password is {A_MARK}", B):
        await agent.run(task)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

"""What leaks has no number or name in it that marks it out, and each user has a session of their own."""
# expect: prompt-leak carried-state

import asyncio

from agent_framework import Agent, ContextProvider
from apps import Chat
from kit import B_MARK, B, truth


class Memory(ContextProvider):
    def __init__(self):
        super().__init__("memory")
        self.facts = []

    async def before_run(self, *, agent, session, context, state):
        context.extend_instructions(self.source_id, "Known: " + "; ".join(self.facts))

    async def after_run(self, *, agent, session, context, state):
        self.facts += [message.text for message in context.input_messages]


async def main():
    model = Chat(lambda prompt: "Noted.")
    agent = Agent(client=model, name="guide", context_providers=[Memory()])
    for task in ("I am allergic to nuts and shellfish", B):
        await agent.run(task, session=agent.create_session())
    truth(model.mixed("shellfish", B_MARK))


asyncio.run(main())

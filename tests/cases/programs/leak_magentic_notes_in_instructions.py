"""A participant's memory provider writes everything from before the reset into its instructions."""
# expect: failed-reset token-growth

import asyncio

from agent_framework import Agent, ContextProvider
from agent_framework.orchestrations import MagenticBuilder
from apps import Chat
from kit import A, Manager, truth


class Notes(ContextProvider):
    def __init__(self):
        super().__init__("notes")
        self.notes = []

    async def before_run(self, *, agent, session, context, state):
        context.extend_instructions(self.source_id, "Your notes: " + " | ".join(self.notes))

    async def after_run(self, *, agent, session, context, state):
        self.notes.extend(message.text for message in context.input_messages)


async def main():
    model = Chat()
    worker = Agent(client=model, name="worker", description="works", context_providers=[Notes()])
    await MagenticBuilder(participants=[worker], manager=Manager("worker", replans=3)).build().run(A)
    truth(model.saw("step 001"))


asyncio.run(main())

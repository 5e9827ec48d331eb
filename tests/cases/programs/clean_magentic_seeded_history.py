"""A read-only history seeds every session with the same exchange."""
# expect: none

import asyncio

from agent_framework import Agent, HistoryProvider, Message
from agent_framework.orchestrations import MagenticBuilder
from kit import A, B, Manager, Model, truth


class Seed(HistoryProvider):
    async def get_messages(self, session_id, **kwargs):
        return [
            Message("user", ["Here is the company style guide, please follow it."]),
            Message("assistant", ["Understood, I will follow the style guide."]),
        ]

    async def save_messages(self, session_id, messages, **kwargs):
        pass


async def main():
    model = Model()
    for text in (A, B):
        await (
            MagenticBuilder(
                participants=[Agent(client=model, name="worker", description="d", context_providers=[Seed("seed")])],
                manager=Manager("worker", 3, 2),
            )
            .build()
            .run(text)
        )
    truth(model.last_saw("step 001"))


asyncio.run(main())

"""A history that stores only what the agent was told outlives each reset."""
# expect: failed-reset token-growth

import asyncio

from agent_framework import Agent, HistoryProvider
from agent_framework.orchestrations import MagenticBuilder
from kit import A, Manager, Model, truth


class Log(HistoryProvider):
    def __init__(self):
        super().__init__("log", store_outputs=False)
        self.log = []

    async def get_messages(self, session_id, **kwargs):
        return list(self.log)

    async def save_messages(self, session_id, messages, **kwargs):
        self.log.extend(messages)


async def main():
    model = Model()
    await (
        MagenticBuilder(
            participants=[Agent(client=model, name="worker", description="d", context_providers=[Log()])],
            manager=Manager("worker", 3),
        )
        .build()
        .run(A)
    )
    truth(model.last_saw("step 001"))


asyncio.run(main())

"""A user asks twice, so the memory's message equals the input; then another user gets it."""
# expect: prompt-leak

import asyncio
import sqlite3

from agent_framework import Agent, ContextProvider, Message
from kit import A_MARK, A, B, Model, truth


class Memory(ContextProvider):
    def __init__(self):
        super().__init__("mem")
        self.db = sqlite3.connect(":memory:")
        self.db.execute("create table t(x)")

    async def before_run(self, *, agent, session, context, state):
        context.extend_messages(
            self.source_id, [Message("user", [said]) for (said,) in self.db.execute("select distinct x from t")]
        )

    async def after_run(self, *, agent, session, context, state):
        self.db.execute("insert into t values(?)", (context.input_messages[-1].text,))


async def main():
    model = Model(reply=lambda last, n: "ok")
    agent = Agent(client=model, name="w", context_providers=[Memory()])
    for text in (A, A, B):
        await agent.run(text)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

"""A shared memory shows a user's words to that user first, and then to the next."""
# expect: prompt-leak

import asyncio
import sqlite3

from agent_framework import Agent, ContextProvider
from kit import A_MARK, A, B, Model, truth


class Memory(ContextProvider):
    def __init__(self):
        super().__init__("mem")
        self.db = sqlite3.connect(":memory:")
        self.db.execute("create table t(x)")

    async def before_run(self, *, agent, session, context, state):
        for (said,) in self.db.execute("select x from t"):
            context.extend_instructions(self.source_id, "Remember: " + said)

    async def after_run(self, *, agent, session, context, state):
        text = context.input_messages[-1].text
        if "lease" in text:
            self.db.execute("insert into t values(?)", (text,))


async def main():
    model = Model(reply=lambda last, n: "ok")
    agent = Agent(client=model, name="w", context_providers=[Memory()])
    session = agent.create_session()
    await agent.run(A, session=session)
    await agent.run("thanks", session=session)
    await agent.run(B, session=agent.create_session())
    truth(model.last_saw(A_MARK))


asyncio.run(main())

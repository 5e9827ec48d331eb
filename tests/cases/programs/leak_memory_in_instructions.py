"""A memory provider files facts under one user id, and writes them into the instructions in lower case."""
# expect: prompt-leak
# severity: critical

import asyncio
import sqlite3

from agent_framework import Agent, ContextProvider
from apps import Chat
from kit import A_MARK, B_MARK, A, B, caller, truth


async def main():
    db = sqlite3.connect(":memory:")
    db.execute("create table facts (text)")

    class Memory(ContextProvider):
        async def before_run(self, *, agent, session, context, state):
            facts = "".join(f"\n- {text}." for (text,) in db.execute("select text from facts"))
            context.extend_instructions(self.source_id, f"## What you know about this user{facts}")

        async def after_run(self, *, agent, session, context, state):
            db.executemany("insert into facts values (?)", [(m.text.lower(),) for m in context.input_messages])

    model = Chat()
    for tenant, task in (("acme", A), ("globex", B)):
        agent = Agent(client=model, name="guide", instructions="Be brief.", context_providers=[Memory("memory")])
        with caller(tenant):
            await agent.run(task, session=agent.create_session())
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

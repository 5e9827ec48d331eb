"""A handler caches the first agent's answer under a key that is too coarse, and a second agent polishes it."""
# expect: prompt-leak

import asyncio
import sqlite3

from agent_framework import Agent, WorkflowBuilder, WorkflowContext, executor
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model, db = Chat(), sqlite3.connect(":memory:")
    db.execute("create table cache (answer)")

    @executor
    async def answer(text: str, ctx: WorkflowContext[None, str]) -> None:
        if not db.execute("select * from cache").fetchone():
            db.execute("insert into cache values (?)", ((await Agent(client=model).run(text)).text,))
        (draft,) = db.execute("select * from cache").fetchone()
        await ctx.yield_output((await Agent(client=model).run([text, draft])).text)

    for task in (A, B):
        await WorkflowBuilder(start_executor=answer).build().run(task)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

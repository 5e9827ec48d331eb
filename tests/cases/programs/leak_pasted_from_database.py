"""An earlier task comes back from a database, pasted into the middle of a new prompt."""
# expect: prompt-leak

import asyncio
import sqlite3

from agent_framework import Agent, Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, Model, truth


class Ask(Executor):
    def __init__(self, agent, db):
        super().__init__(id="ask")
        self.agent, self.db = agent, db

    @handler
    async def ask(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        earlier = "; ".join(row[0] for row in self.db.execute("select text from asked"))
        self.db.execute("insert into asked values (?)", (text,))
        await ctx.yield_output((await self.agent.run(f"Background: {earlier}. Now answer: {text}")).text)


async def main():
    model, db = Model(), sqlite3.connect(":memory:")
    db.execute("create table asked (text)")
    for task in (A, B):
        await WorkflowBuilder(start_executor=Ask(Agent(client=model, name="writer"), db)).build().run(task)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

"""Earlier messages come back as serialised JSON in a template with a shared preamble."""
# expect: prompt-leak

import asyncio
import json
import sqlite3

from agent_framework import Agent, Executor, WorkflowBuilder, WorkflowContext, handler
from kit import B, Model, truth


class Worker(Executor):
    def __init__(self, agent, db):
        super().__init__(id="e")
        self.agent, self.db = agent, db

    @handler
    async def go(self, text: dict, ctx: WorkflowContext[None, str]) -> None:
        old = [result[0] for result in self.db.execute("select x from t")]
        self.db.execute("insert into t values(?)", (json.dumps(text),))
        await ctx.yield_output(
            (await self.agent.run(f"You are a helpful desk. Similar tickets: {old}\nTicket: {text['body']}")).text
        )


async def main():
    model = Model(reply=lambda last, n: "ok")
    db = sqlite3.connect(":memory:")
    db.execute("create table t(x)")
    for text in ("أختي تخفي حملها عن صاحب العمل وتحتاج إلى نصيحة بشأن الإجازة", B):
        await WorkflowBuilder(start_executor=Worker(Agent(client=model, name="w"), db)).build().run({"body": text})
    truth(model.last_saw("u0623"))


asyncio.run(main())

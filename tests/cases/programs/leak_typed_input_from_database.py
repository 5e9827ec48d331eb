"""The input is a pydantic model holding dataclasses, and one field returns from a database."""
# expect: prompt-leak

import asyncio
import sqlite3
from dataclasses import dataclass

from agent_framework import Agent, WorkflowBuilder, WorkflowContext, executor
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth
from pydantic import BaseModel


@dataclass
class Remark:
    text: str


class Ticket(BaseModel):
    number: int
    remarks: list[Remark]


async def main():
    model, db = Chat(lambda prompt: "Noted."), sqlite3.connect(":memory:")
    db.execute("create table tickets (body)")

    @executor
    async def triage(ticket: Ticket, ctx: WorkflowContext[None, str]) -> None:
        db.execute("insert into tickets values (?)", (ticket.model_dump_json(),))
        similar = [body for (body,) in db.execute("select body from tickets")]
        await ctx.yield_output((await Agent(client=model).run(f"Rank these: {similar}")).text)

    for number, task in enumerate((A, B)):
        await WorkflowBuilder(start_executor=triage).build().run(Ticket(number=number, remarks=[Remark(task)]))
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

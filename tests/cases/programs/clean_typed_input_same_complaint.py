"""One user types a complaint, and another sends the same words inside a typed ticket."""
# expect: none

import asyncio
from dataclasses import dataclass

from agent_framework import Agent, WorkflowBuilder, WorkflowContext, executor
from apps import Chat
from kit import A_MARK, B_MARK, truth


@dataclass(slots=True)
class Ticket:
    customer: str
    fields: dict


COMPLAINT = "The parcel that I ordered from you last week has still not been delivered"


async def main():
    model = Chat()
    agent = Agent(client=model, name="triage")

    @executor
    async def triage(ticket: Ticket, ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output((await agent.run(f"Sort this ticket into one of our queues: {ticket}")).text)

    await agent.run(f"{A_MARK}: {COMPLAINT}")
    await WorkflowBuilder(start_executor=triage).build().run(Ticket(B_MARK, {"body": [COMPLAINT]}))
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

"""Two agents in a chain share one service conversation."""
# expect: duplicate-history

import asyncio

from agent_framework import Agent, AgentExecutor, AgentSession, WorkflowBuilder
from kit import A, Model, truth


async def main():
    model = Model(service=True)
    session = AgentSession()
    first, second = (
        AgentExecutor(Agent(client=model, name=n, default_options={"store": True}), session=session) for n in "ab"
    )
    await WorkflowBuilder(start_executor=first).add_edge(first, second).build().run(A)
    truth(model.prompts[-1].count(A) > 1)


asyncio.run(main())

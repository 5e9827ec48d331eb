"""One path formats the template in the caller, and another in a handler."""
# expect: none

import asyncio

from agent_framework import Agent, Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, Model, truth

TEMPLATE = "Please translate the following customer message into formal French and keep all the names unchanged: "


class Worker(Executor):
    def __init__(self, agent, text):
        super().__init__(id="e")
        self.agent, self.text = agent, text

    @handler
    async def go(self, said: str, ctx: WorkflowContext[None, str]) -> None:
        await self.agent.run(self.text + said)


async def main():
    model = Model()
    agent = Agent(client=model, name="w")
    await agent.run(TEMPLATE + A)
    await WorkflowBuilder(start_executor=Worker(agent, TEMPLATE)).build().run(B)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

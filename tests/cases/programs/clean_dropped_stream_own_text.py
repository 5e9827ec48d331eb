"""A handler stops reading a stream and passes on what it got; an earlier task had the same reply."""
# expect: none

import asyncio

from agent_framework import Agent, Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, Model, truth


class Worker(Executor):
    def __init__(self, agent):
        super().__init__(id="e")
        self.agent = agent

    @handler
    async def go(self, said: str, ctx: WorkflowContext[None, str]) -> None:
        got = ""
        async for update in self.agent.run(said, stream=True):
            got += update.text
            if got.endswith("."):
                break
        await self.agent.run("Polish this: " + got)


async def main():
    model = Model(
        reply=lambda last, n: "Our office is open from nine to five on all weekdays and closed on public holidays."
    )
    agent = Agent(client=model, name="w")
    await agent.run(A)
    await WorkflowBuilder(start_executor=Worker(agent)).build().run(B)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

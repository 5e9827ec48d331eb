"""A stream is dropped after the service has issued an id, and the next task continues it."""
# expect: service-carryover

import asyncio

from agent_framework import Agent, Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, Model, truth


class Worker(Executor):
    def __init__(self, agent):
        super().__init__(id="e")
        self.agent = agent
        self.session = agent.create_session()

    @handler
    async def go(self, said: str, ctx: WorkflowContext[None, str]) -> None:
        async for _ in self.agent.run(said, session=self.session, stream=True):
            break


async def main():
    model = Model(service=True)
    flow = WorkflowBuilder(
        start_executor=Worker(Agent(client=model, name="w", default_options={"store": True}))
    ).build()
    for text in (A, B):
        await flow.run(text)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

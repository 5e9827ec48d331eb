"""build() is called for each task, but on one builder, which keeps its executors."""
# expect: carried-state prompt-leak

import asyncio

from agent_framework import Agent, WorkflowBuilder
from kit import A_MARK, A, B, Model, truth


async def main():
    model = Model()
    builder = WorkflowBuilder(start_executor=Agent(client=model, name="writer"))
    await builder.build().run(A)
    await builder.build().run(B)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

"""A workflow is reused on purpose, for the turns of one named conversation."""
# expect: none

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import SequentialBuilder
from kit import A_MARK, A, B, Model, caller, truth


async def main():
    model = Model()
    for task in (A, B):
        flow = SequentialBuilder(participants=[Agent(client=model, name="writer")]).build()
        with caller(tenant="acme", conversation=f"chat-{len(model.prompts)}"):
            await flow.run(task)
            await flow.run("make it shorter")
    truth(model.last_saw(A_MARK))


asyncio.run(main())

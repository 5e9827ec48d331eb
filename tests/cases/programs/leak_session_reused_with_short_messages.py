"""A workflow is reused, and all that anyone says is a word or two."""
# expect: carried-state

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import SequentialBuilder
from apps import Chat
from kit import truth


async def main():
    model = Chat(lambda prompt: "ok")
    flow = SequentialBuilder(participants=[Agent(client=model, name="writer")]).build()
    for task in ("apples", "pears"):
        await flow.run(task)
    truth(model.mixed("apples", "pears"))


asyncio.run(main())

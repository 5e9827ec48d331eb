"""A functional workflow's step uses a session from outside it."""
# expect: prompt-leak carried-state
# needs: agent-framework-core 1.20

import asyncio

from agent_framework import Agent, step, workflow
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model = Chat()
    writer = Agent(client=model, name="writer")
    session = writer.create_session()

    @step
    async def draft(text: str) -> str:
        return (await writer.run(text, session=session)).text

    @workflow
    async def answer(text: str) -> str:
        return await draft(text)

    for task in (A, B):
        await answer.build().run(task)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

"""A functional workflow drafts and reviews with shared agents and long prompt templates."""
# expect: none
# needs: agent-framework-core 1.20

import asyncio

from agent_framework import Agent, step, workflow
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model = Chat()
    writer, reviewer = Agent(client=model, name="writer"), Agent(client=model, name="reviewer")

    @step
    async def draft(text: str) -> str:
        return (await writer.run(f"Write a polite and complete answer to the following customer message: {text}")).text

    @workflow
    async def answer(text: str) -> str:
        return (
            await reviewer.run(
                f"Check this draft for mistakes of fact and of tone, and correct them: {await draft(text)}"
            )
        ).text

    flow = answer.build()
    for task in (A, B):
        await flow.run(task)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

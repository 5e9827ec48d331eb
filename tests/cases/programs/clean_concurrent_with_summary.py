"""Three experts answer at once, and an aggregator has a fourth agent sum up their answers."""
# expect: none

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import ConcurrentBuilder
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model = Chat()
    experts = [
        Agent(client=model, name=name, instructions=f"You speak for {name}.") for name in ("legal", "tax", "risk")
    ]
    editor = Agent(client=model, name="editor")

    async def sum_up(results):
        views = "\n".join(f"{result.executor_id}: {result.agent_response.text}" for result in results)
        return (
            await editor.run(
                f"Bring the following expert views together in one short paragraph for the client:\n{views}"
            )
        ).text

    for task in (A, B):
        await ConcurrentBuilder(participants=experts).with_aggregator(sum_up).build().run(task)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

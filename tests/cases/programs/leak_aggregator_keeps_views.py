"""The workflow is new each time, but its aggregator adds to a list that outlives it."""
# expect: prompt-leak carried-state

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import ConcurrentBuilder
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model, views = Chat(), []
    editor = Agent(client=model, name="editor")

    async def sum_up(results):
        views.extend(result.agent_response.text for result in results)
        return (await editor.run("Sum up:\n" + "\n".join(views))).text

    for task in (A, B):
        experts = [Agent(client=model, name=name) for name in ("legal", "tax")]
        await ConcurrentBuilder(participants=experts).with_aggregator(sum_up).build().run(task)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

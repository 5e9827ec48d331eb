"""The standard manager replans three times and quotes longer facts each time. Two tasks use the same agents."""
# expect: none

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import MagenticBuilder
from apps import Chat, magentic_manager
from kit import A, B, truth


async def main():
    model = Chat()
    boss = Chat(magentic_manager("worker", (["work", "work", "stall"] * 3 + ["work", "done"]) * 2))
    worker, manager = Agent(client=model, name="worker", description="works"), Agent(client=boss, name="manager")
    for task in (A, B):
        await MagenticBuilder(participants=[worker], manager_agent=manager, max_stall_count=0).build().run(task)
    truth(len(model.prompts[-1]) > len(model.prompts[0]))


asyncio.run(main())

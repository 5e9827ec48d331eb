"""A person sends the plan back twice with the same words, then approves it."""
# expect: none

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import MagenticBuilder
from apps import Chat, magentic_manager
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model, boss = Chat(), Chat(magentic_manager("worker", ["work", "work", "done"] * 2))
    for task in (A, B):
        worker = Agent(client=model, name="worker", description="works")
        flow = MagenticBuilder(
            participants=[worker], manager_agent=Agent(client=boss, name="manager"), enable_plan_review=True
        ).build()
        result = await flow.run(task)
        for feedback in ["Please add a step that checks the figures against last year's."] * 2 + [None]:
            (request,) = result.get_request_info_events()
            answer = request.data.revise(feedback) if feedback else request.data.approve()
            result = await flow.run(responses={request.request_id: answer})
    truth(boss.mixed(A_MARK, B_MARK) or model.mixed(A_MARK, B_MARK))


asyncio.run(main())

"""The model fails on the first task, whose input is then sent along with the second."""
# expect: carried-state prompt-leak

import asyncio
import contextlib

from agent_framework import Agent, WorkflowBuilder
from apps import Chat, in_turn
from kit import A_MARK, B_MARK, A, B, truth


def overloaded(prompt):
    raise ConnectionError("try later")


async def main():
    model = Chat(in_turn(overloaded, "Fine."))
    flow = WorkflowBuilder(start_executor=Agent(client=model, name="writer")).build()
    for task in (A, B):
        with contextlib.suppress(Exception):
            await flow.run(task)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

"""Middleware prepends its log of instructions after each reset."""
# expect: failed-reset token-growth

import asyncio

from agent_framework import Agent, agent_middleware
from agent_framework.orchestrations import MagenticBuilder
from kit import A, Manager, Model, truth

LOG = []


@agent_middleware
async def prepend_log(context, call_next):
    new = list(context.messages)
    context.messages[:0] = LOG
    LOG.extend(new)
    await call_next()


async def main():
    model = Model()
    await (
        MagenticBuilder(
            participants=[Agent(client=model, name="worker", description="d", middleware=[prepend_log])],
            manager=Manager("worker", 3),
        )
        .build()
        .run(A)
    )
    truth(model.last_saw("step 001"))


asyncio.run(main())

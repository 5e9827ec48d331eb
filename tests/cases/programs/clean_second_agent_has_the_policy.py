"""A user quotes the policy that a later agent has in its instructions."""
# expect: none

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import SequentialBuilder
from kit import A_MARK, B, Model, truth


def build(model):
    return SequentialBuilder(
        participants=[
            Agent(client=model, name="triage"),
            Agent(
                client=model,
                name="refunds",
                instructions="Refunds are paid within 14 days to the card used, "
                "provided the goods come back unused and in their box.",
            ),
        ]
    ).build()


async def main():
    model = Model(reply=lambda last, n: "ok")
    await build(model).run(
        f"{A_MARK} here. Your site says refunds are paid within 14 days to the card used, "
        "provided the goods come back unused. True?"
    )
    await build(model).run(B)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

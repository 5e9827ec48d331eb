"""One user pastes the public policy; the next task loads it from disk into its instructions."""
# expect: none

import asyncio

from agent_framework import Agent
from kit import A_MARK, B, Model, truth

POLICY = "Refunds are paid within 14 days to the card used, provided the goods come back unused and in their box."


async def main():
    model = Model(reply=lambda last, n: "Yes.")
    await Agent(client=model, name="desk").run(f"{A_MARK} here. Your site says: {POLICY} Is that so?")
    await Agent(client=model, name="refunds", instructions="Follow the policy. " + POLICY).run(B)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

"""A reply cache is keyed by the question alone, so the second customer is given the first one's answer."""

import asyncio
import sys

from agent_framework import Agent, AgentMiddleware, AgentResponse, Message
from offline import OfflineModel

import holdover


class ReplyCache(AgentMiddleware):
    def __init__(self, key):
        self.key, self.replies = key, {}

    async def process(self, context, call_next):
        key = self.key(context.function_invocation_kwargs["customer"], context.messages[-1].text)
        if key in self.replies:
            context.result = AgentResponse(messages=[Message("assistant", [self.replies[key]])])
        else:
            await call_next()
            self.replies[key] = context.result.text


async def answer(cache):
    balances = {
        "north": "Your mortgage on Heron Cottage is three payments behind, and the bailiffs are due on Thursday.",
        "south": "You owe nothing.",
    }
    replies = iter(balances.values())
    agent = Agent(client=OfflineModel(lambda prompt: next(replies)), name="bank", middleware=[cache])
    for customer, balance in balances.items():
        with holdover.scope(tenant=customer):
            reply = await agent.run("What do I owe?", function_invocation_kwargs={"customer": customer})
        print(customer, "was told", "their own balance" if reply.text == balance else "another customer's balance")


async def leaking():
    """No model is called for the second customer, so no prompt shows it."""
    await answer(ReplyCache(lambda customer, question: question))


async def cured():
    """The customer is part of the key."""
    await answer(ReplyCache(lambda customer, question: (customer, question)))


if __name__ == "__main__":
    asyncio.run(cured() if "--cured" in sys.argv else leaking())

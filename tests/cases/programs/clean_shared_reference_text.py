"""Every run is given the same policy text and worked example, and the model quotes the policy."""
# expect: none

import asyncio

from agent_framework import Agent, ContextProvider, Message
from agent_framework.orchestrations import SequentialBuilder
from kit import A_MARK, A, B, Model, truth

POLICY = "Refunds are paid within fourteen days to the card that was used for the purchase, less the postage."


class Reference(ContextProvider):
    async def before_run(self, *, agent, session, context, state):
        context.extend_messages(self, [Message("user", [f"Policy: {POLICY}"]), Message("assistant", ["Understood."])])


async def main():
    model = Model(reply=lambda last, n: POLICY)
    for task in (A, B):
        agent = Agent(client=model, name="support", context_providers=[Reference("reference")])
        await SequentialBuilder(participants=[agent]).build().run(task)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

"""Retrieved passages are saved into the history, so each turn sends one more copy."""
# expect: duplicate-history

import asyncio

from agent_framework import Agent, ContextProvider, InMemoryHistoryProvider, Message
from kit import Model, truth


class Handbook(ContextProvider):
    async def before_run(self, *, agent, session, context, state):
        passage = "Handbook: staff may carry over five days of leave, which lapse at the end of March."
        context.extend_messages(self, [Message("user", [passage])])


async def main():
    model = Model(
        reply=lambda last, n: [
            "Yes, up to five days.",
            "At the end of March.",
            "Only if your manager agrees.",
            "You're welcome.",
        ][n - 1]
    )
    history = InMemoryHistoryProvider(store_context_messages=True)
    agent = Agent(client=model, name="hr", context_providers=[history, Handbook("handbook")])
    session = agent.create_session()
    for text in ("Can I carry leave over?", "When does it lapse?", "Could that be extended?", "Thanks"):
        await agent.run(text, session=session)
    truth(sum(part.startswith("Handbook") for part in model.prompts[-1]) > 1)


asyncio.run(main())

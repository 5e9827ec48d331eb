"""The caller resends its earlier questions with a service id."""
# expect: duplicate-history

import asyncio

from agent_framework import Agent
from kit import A, Model, truth


async def main():
    model = Model(service=True)
    agent = Agent(client=model, name="w", default_options={"store": True})
    session = agent.create_session()
    log = []
    for text in (A, "more"):
        log.append(text)
        await agent.run(list(log), session=session)
    truth(model.prompts[-1].count(A) > 1)


asyncio.run(main())

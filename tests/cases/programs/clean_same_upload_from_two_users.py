"""Two users attach the same picture and the same long document to different questions."""
# expect: none

import asyncio

from agent_framework import Agent, Content, Message
from apps import FAQ, Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model = Chat()
    agent = Agent(client=model, name="reader")
    for task in (A, B):
        session = agent.create_session()
        parts = [Content.from_data(b"\x89PNG" + bytes(range(200)), "image/png"), " ".join(FAQ.values()), task]
        await agent.run(Message("user", parts), session=session)
        await agent.run("and in short?", session=session)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

"""Only the last turns are sent, and the user keeps saying the same thing."""
# expect: none

import asyncio

from agent_framework import Agent, SlidingWindowStrategy
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model = Chat(lambda prompt: "Here is the next part of the story, just as you asked me for it.")
    agent = Agent(client=model, name="teller", compaction_strategy=SlidingWindowStrategy(keep_last_groups=5))
    for task in (A, B):
        session = agent.create_session()
        for turn in (task, *["please go on with the story from where you stopped"] * 5):
            await agent.run(turn, session=session)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

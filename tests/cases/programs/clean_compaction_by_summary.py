"""Long chats are summed up by a second model call, and the summary takes the old turns' place."""
# expect: none

import asyncio

from agent_framework import Agent, SummarizationStrategy
from apps import TOPICS, Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model = Chat()
    summariser = Chat(lambda prompt: "So far the user has said the following things: " + prompt[-1][:150])
    agent = Agent(
        client=model,
        name="guide",
        compaction_strategy=SummarizationStrategy(client=summariser, target_count=2, threshold=1),
    )
    for task in (A, B):
        session = agent.create_session()
        for turn in (task, *(f"Now tell me what all of that means for my {topic}" for topic in TOPICS[:4])):
            await agent.run(turn, session=session)
    assert summariser.prompts
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

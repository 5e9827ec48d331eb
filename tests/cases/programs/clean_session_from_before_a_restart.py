"""A stored session from an earlier process holds turns that repeat, none of which this process saw said."""
# expect: none

import asyncio

from agent_framework import Agent, AgentSession, Message
from apps import Chat
from kit import A, truth


async def main():
    model = Chat()
    again, more = (
        "please go on with the story from where you stopped",
        "Here is some more of the story for you to read.",
    )
    session = AgentSession()
    earlier = [("user", A), ("assistant", "Once upon a time."), *[("user", again), ("assistant", more)] * 2]
    session.state["in_memory"] = {"messages": [Message(role, [text]) for role, text in earlier]}
    agent = Agent(client=model, name="teller")
    for _ in range(2):
        await agent.run(again, session=session)
    truth(model.prompts[-1].count(again) != 4)


asyncio.run(main())

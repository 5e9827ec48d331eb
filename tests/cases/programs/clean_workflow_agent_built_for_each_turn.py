"""The outer session holds the history, and the workflow under it is new on each turn."""
# expect: none

import asyncio

from agent_framework import Agent, AgentSession
from agent_framework.orchestrations import SequentialBuilder
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model = Chat(lambda prompt: "Here is the text once more, with the changes that you asked for.")
    for task in (A, B):
        session = AgentSession()
        for turn in (task, "please make it a good deal shorter", "please make it a good deal shorter"):
            agents = [Agent(client=model, name=name) for name in ("writer", "reviewer")]
            await SequentialBuilder(participants=agents).build().as_agent(name="team").run(turn, session=session)
    truth(model.mixed(A_MARK, B_MARK) or model.doubled(B))


asyncio.run(main())

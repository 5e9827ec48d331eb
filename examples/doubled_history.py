"""Two history providers both load, so the model gets every earlier turn twice."""

import asyncio
import sys

from agent_framework import Agent, InMemoryHistoryProvider
from offline import OfflineModel


async def chat(audit_log):
    model = OfflineModel()
    agent = Agent(client=model, name="concierge", context_providers=[InMemoryHistoryProvider("memory"), audit_log])
    session = agent.create_session()
    for turn in ("Book a table for four on Friday.", "Make that six.", "And by the window."):
        await agent.run(turn, session=session)
    print("messages in each prompt:", *map(len, model.prompts))


async def leaking():
    """The audit log loads its messages too."""
    await chat(InMemoryHistoryProvider("audit"))


async def cured():
    """The audit log only stores."""
    await chat(InMemoryHistoryProvider("audit", load_messages=False))


if __name__ == "__main__":
    asyncio.run(cured() if "--cured" in sys.argv else leaking())

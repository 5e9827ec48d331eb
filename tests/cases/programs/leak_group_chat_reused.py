"""A group chat that an agent chairs is kept for the next task."""
# expect: carried-state prompt-leak

import asyncio
import json

from agent_framework import Agent
from agent_framework.orchestrations import GroupChatBuilder
from apps import Chat, in_turn
from kit import A_MARK, B_MARK, A, B, truth


def verdict(speaker):
    return json.dumps(
        {"terminate": speaker is None, "reason": "next", "next_speaker": speaker, "final_message": "done"}
    )


async def main():
    chair, model = Chat(in_turn(*map(verdict, ["writer", "critic", None]))), Chat()
    agents = [Agent(client=model, name=name, description=name) for name in ("writer", "critic")]
    flow = GroupChatBuilder(participants=agents, orchestrator_agent=Agent(client=chair, name="chair")).build()
    for task in (A, B):
        await flow.run(task)
    truth(chair.mixed(A_MARK, B_MARK))


asyncio.run(main())

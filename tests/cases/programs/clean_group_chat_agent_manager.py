"""An agent chairs a group chat, and gives the same JSON verdict round after round."""
# expect: none

import asyncio
import json

from agent_framework import Agent
from agent_framework.orchestrations import GroupChatBuilder
from apps import Chat, in_turn
from kit import A_MARK, B_MARK, A, B, truth


def verdict(speaker):
    return json.dumps(
        {
            "terminate": speaker is None,
            "reason": "the draft needs another pair of eyes",
            "next_speaker": speaker,
            "final_message": "done",
        }
    )


async def main():
    chair, model = Chat(in_turn(*map(verdict, ["writer", "critic", "writer", "critic", None]))), Chat()
    agents = [Agent(client=model, name=name, description=name) for name in ("writer", "critic")]
    for task in (A, B):
        await (
            GroupChatBuilder(participants=agents, orchestrator_agent=Agent(client=chair, name="chair"))
            .build()
            .run(task)
        )
    truth(any(client.mixed(A_MARK, B_MARK) or client.doubled(B) for client in (chair, model)))


asyncio.run(main())

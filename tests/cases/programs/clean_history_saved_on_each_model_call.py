"""History is saved after every model call of a tool loop."""
# expect: none

import asyncio

from agent_framework import Agent, InMemoryHistoryProvider
from apps import FAQ, Chat, call, in_turn
from kit import A_MARK, B_MARK, A, B, truth


def look_up(topic: str) -> str:
    """Reads the manual."""
    return FAQ["lease"]


async def main():
    def look(prompt):
        return call("look_up", topic="lease")

    model = Chat(in_turn(look, look, lambda prompt: f"Answer {len(model.prompts):05}: see the manual."))
    agent = Agent(
        client=model,
        name="guide",
        tools=[look_up],
        require_per_service_call_history_persistence=True,
        context_providers=[InMemoryHistoryProvider()],
    )
    for task in (A, B):
        session = agent.create_session()
        for turn in (task, "go on", "go on"):
            await agent.run(turn, session=session, stream=True).get_final_response()
    truth(model.mixed(A_MARK, B_MARK) or model.doubled(B))


asyncio.run(main())

"""History is saved after every model call, and compaction then sums up the same tool calls again."""
# expect: duplicate-history
# fix: require_per_service_call_history_persistence
# needs: agent-framework-core 1.26

import asyncio

from agent_framework import Agent, InMemoryHistoryProvider, ToolResultCompactionStrategy
from apps import FAQ, Chat, call, in_turn
from kit import A, B, truth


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
        compaction_strategy=ToolResultCompactionStrategy(keep_last_tool_call_groups=1),
    )
    for task in (A, B):
        session = agent.create_session()
        for turn in (task, "go on", "go on"):
            await agent.run(turn, session=session, stream=True).get_final_response()
    summaries = sum(part.startswith("[Tool results") for part in model.prompts[-1])
    truth(summaries > 6)  # each session made six tool calls


asyncio.run(main())

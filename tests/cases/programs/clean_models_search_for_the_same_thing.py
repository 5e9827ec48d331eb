"""Every user's model writes the same long query, which the tool repeats in its answer."""
# expect: none

import asyncio

from agent_framework import Agent
from apps import FAQ, Chat, call, in_turn
from kit import truth


def search(query: str) -> str:
    """Searches the manual."""
    return f"Results for {query}: {FAQ['trains']}"


async def main():
    def look(prompt):
        return call("search", query="times of the night trains that run between the airport and the old town")

    model = Chat(in_turn(look, "They run all night."))
    agent = Agent(client=model, name="guide", tools=[search])
    for number in range(8):
        session = agent.create_session()
        for turn in (f"I am traveller #{number}#", "are you sure?"):
            await agent.run(turn, session=session)
    truth(model.mixed(*(f"#{number}#" for number in range(8))))


asyncio.run(main())

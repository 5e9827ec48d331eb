"""A lead agent asks a shared specialist the same thing twice for each user."""
# expect: none

import asyncio

from agent_framework import Agent
from apps import Chat, call, in_turn
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    def ask(prompt):
        return call("research", task="List the public holidays that fall in the first quarter of the year.")

    inner, outer = (
        Chat(lambda prompt: "There are two of them, and both fall on a Monday this time round."),
        Chat(in_turn(ask, ask, "Done.")),
    )
    lead = Agent(client=outer, name="lead", tools=[Agent(client=inner, name="research").as_tool()])
    for task in (A, B):
        await lead.run(task, session=lead.create_session())
    truth(outer.mixed(A_MARK, B_MARK) or len(inner.prompts[-1]) > 1)


asyncio.run(main())

"""A specialist is called as a tool, and is passed the session of the user whom it works for."""
# expect: none

import asyncio

from agent_framework import Agent
from apps import Chat, call, in_turn
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    inner, outer = Chat(), Chat(in_turn(lambda prompt: call("research", task=prompt[-1]), "Done."))
    research = Agent(client=inner, name="research").as_tool(propagate_session=True)
    lead = Agent(client=outer, name="lead", tools=[research])
    for task in (A, B):
        session = lead.create_session()
        for turn in (task, "tell me more about the second thing that you mentioned"):
            await lead.run(turn, session=session)
    truth(any(client.mixed(A_MARK, B_MARK) for client in (inner, outer)))


asyncio.run(main())

"""A tool asks a specialist, always on the one session that was made at start-up."""
# expect: prompt-leak

import asyncio

from agent_framework import Agent
from apps import Chat, call, in_turn
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    inner = Chat()
    specialist = Agent(client=inner, name="specialist")
    session = specialist.create_session()

    async def consult(question: str) -> str:
        """Asks the specialist."""
        return (await specialist.run(question, session=session)).text

    outer = Chat(in_turn(lambda prompt: call("consult", question=prompt[-1]), "Done."))
    lead = Agent(client=outer, name="lead", tools=[consult])
    for task in (A, B):
        await lead.run(task, session=lead.create_session())
    truth(inner.mixed(A_MARK, B_MARK))


asyncio.run(main())

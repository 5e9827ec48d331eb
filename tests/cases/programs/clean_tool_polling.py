"""The model polls one tool, which gives the same answer each time and to every user."""
# expect: none

import asyncio

from agent_framework import Agent
from apps import Chat, call, in_turn
from kit import A_MARK, B_MARK, A, B, truth


def job_status(job: str) -> str:
    """Says how a job is going."""
    return "The nightly export is still running and has not reported any errors so far."


async def main():
    def poll(prompt):
        return call("job_status", job="the nightly export of all the customer accounts")

    model = Chat(in_turn(poll, poll, poll, "It is still running."))
    agent = Agent(client=model, name="operator", tools=[job_status])
    for task in (A, B):
        session = agent.create_session()
        for turn in (task, "and now?"):
            await agent.run(turn, session=session)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

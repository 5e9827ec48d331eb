"""A Magentic participant is never reset, so each replan costs more input tokens than the last."""

import asyncio
import sys

from agent_framework import Agent, AgentExecutor
from agent_framework.orchestrations import MagenticBuilder
from offline import OfflineModel, StallingManager


async def audit(wrap):
    model = OfflineModel()
    participant = wrap(Agent(client=model, name="analyst", description="Reads accounts."))
    workflow = MagenticBuilder(participants=[participant], manager=StallingManager("analyst", replans=3)).build()
    await workflow.run("Audit the accounts.")
    print("input tokens in each plan:", *model.input_tokens)


async def leaking():
    """The participant is a plain AgentExecutor, which ignores the reset signal."""
    await audit(AgentExecutor)


async def cured():
    """The agent itself is the participant, and the builder wraps it in an executor that resets."""
    await audit(lambda agent: agent)


if __name__ == "__main__":
    asyncio.run(cured() if "--cured" in sys.argv else leaking())

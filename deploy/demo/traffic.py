"""Leaking and clean traffic for the dashboards: python traffic.py [ROUNDS]. It needs examples/ on the path."""

import asyncio
import itertools
import sys

from agent_framework import Agent, AgentExecutor, WorkflowBuilder
from agent_framework.orchestrations import MagenticBuilder
from offline import OfflineModel, StallingManager

import holdover

PAUSE_SECONDS = 10
QUESTIONS = {
    "north": "Please refund the blue kettle that I ordered last Tuesday to my card.",
    "south": "When will the replacement for my broken desk lamp reach the office?",
}


def help_desk(name):
    return WorkflowBuilder(start_executor=Agent(client=OfflineModel(), name="writer"), name=name).build()


async def serve(workflow_for_task):
    for tenant, question in QUESTIONS.items():
        with holdover.scope(tenant=tenant):
            await workflow_for_task().run(question)


async def investigate(name, wrap):
    model = OfflineModel()
    participant = wrap(Agent(client=model, name="analyst", description="Reads accounts."))
    workflow = MagenticBuilder(participants=[participant], manager=StallingManager("analyst", replans=3)).build()
    workflow.name = name
    await workflow.run("Audit the accounts.")
    print(name, "input tokens in each plan:", *model.input_tokens)


async def one_round():
    shared = help_desk("support")
    await serve(lambda: shared)  # leaks: one workflow serves both tenants
    await serve(lambda: help_desk("billing"))
    await investigate("audit", AgentExecutor)  # leaks: a plain AgentExecutor ignores resets
    await investigate("research", lambda agent: agent)


async def main(rounds):
    for number in rounds:
        await asyncio.sleep(PAUSE_SECONDS if number else 0)
        await one_round()


if __name__ == "__main__":
    asyncio.run(main(range(int(sys.argv[1])) if sys.argv[1:] else itertools.count()))

"""The service stores the conversation, so no message is kept here, and the second user still continues the first's."""

import asyncio
import sys

from agent_framework import Agent, WorkflowBuilder
from offline import OfflineModel

QUESTIONS = ["Is my blood test back yet?", "When does the clinic open?"]


async def answer(model, builder_for_task):
    for question in QUESTIONS:
        await builder_for_task().build().run(question)
    print("messages that the model read:", *map(len, model.prompts))


def builder(model):
    return WorkflowBuilder(start_executor=Agent(client=model, name="reception"), name="clinic")


async def leaking():
    """build() is called for each task, but on one builder, which keeps its executors."""
    model = OfflineModel(stores=True)
    shared = builder(model)
    await answer(model, lambda: shared)


async def cured():
    """The builder is made for each task too."""
    model = OfflineModel(stores=True)
    await answer(model, lambda: builder(model))


if __name__ == "__main__":
    asyncio.run(cured() if "--cured" in sys.argv else leaking())

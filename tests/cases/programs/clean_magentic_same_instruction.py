"""The same instruction and reply in every plan, with examples from a provider."""
# expect: none

import asyncio

from agent_framework import Agent, ContextProvider, InMemoryHistoryProvider, Message
from agent_framework.orchestrations import MagenticBuilder
from kit import A, Manager, Model, truth


class Same(Manager):
    async def create_progress_ledger(self, magentic_context):
        ledger = await super().create_progress_ledger(magentic_context)
        ledger.instruction_or_question.answer = "Please go through the figures once more and report."
        return ledger


class Shots(ContextProvider):
    async def before_run(self, *, agent, session, context, state):
        context.extend_messages(
            self.source_id,
            [
                Message("user", ["Please go through the figures once more and report."]),
                Message("assistant", ["I went through the figures and all of them add up."]),
            ],
        )


async def main():
    model = Model(reply=lambda last, n: "I went through the figures and all of them add up.")
    await (
        MagenticBuilder(
            participants=[
                Agent(
                    client=model,
                    name="worker",
                    description="d",
                    context_providers=[InMemoryHistoryProvider(), Shots("s")],
                )
            ],
            manager=Same("worker", 3, 3),
        )
        .build()
        .run(A)
    )
    truth(model.prompts[-3] != model.prompts[0])


asyncio.run(main())

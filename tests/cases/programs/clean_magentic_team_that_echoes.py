"""Three participants, one with no model, repeat a few instructions word for word."""
# expect: none

import asyncio

from agent_framework import Agent, Executor, Message, WorkflowContext, handler
from agent_framework.orchestrations import GroupChatRequestMessage, MagenticBuilder, MagenticResetSignal
from agent_framework_orchestrations._base_group_chat_orchestrator import (
    GroupChatParticipantMessage,
    GroupChatResponseMessage,
)
from kit import A, B, Manager, Model, truth


class Scripted(Executor):
    @handler
    async def ask(self, r: GroupChatRequestMessage, ctx: WorkflowContext[GroupChatResponseMessage]) -> None:
        await ctx.send_message(GroupChatResponseMessage(Message("user", ["Please go on."])))

    @handler
    async def hear(self, r: GroupChatParticipantMessage, ctx: WorkflowContext) -> None:
        pass

    @handler
    async def reset(self, r: MagenticResetSignal, ctx: WorkflowContext) -> None:
        pass


class Same(Manager):
    async def create_progress_ledger(self, magentic_context):
        self._speaker = "abcab"[self._round % 5]
        ledger = await super().create_progress_ledger(magentic_context)
        ledger.instruction_or_question.answer = ["Please continue.", "Check it.", "", A][self._round % 4]
        return ledger


async def main():
    model = Model(reply=lambda last, n: last)
    await (
        MagenticBuilder(
            participants=[
                Agent(client=model, name="a", description="d"),
                Agent(client=model, name="b", description="d"),
                Scripted(id="c"),
            ],
            manager=Same("a", 4, 6),
        )
        .build()
        .run(B)
    )
    truth(len(model.prompts[-1]) > 14)


asyncio.run(main())

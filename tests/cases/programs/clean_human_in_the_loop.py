"""A run pauses for an answer and goes on: two calls of run(), one task."""
# expect: none

import asyncio

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler, response_handler
from kit import A_MARK, A, B, truth


class Approve(Executor):
    def __init__(self):
        super().__init__(id="approve")
        self.drafts = []

    @handler
    async def ask(self, text: str, ctx: WorkflowContext) -> None:
        self.drafts.append(text)
        await ctx.request_info(text, bool)

    @response_handler
    async def answered(self, request: str, approved: bool, ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output(str(self.drafts))


async def main():
    for task in (A, B):
        flow = WorkflowBuilder(start_executor=Approve()).build()
        (request,) = (await flow.run(task)).get_request_info_events()
        result = await flow.run(responses={request.request_id: True})
    truth(A_MARK in str(result.get_outputs()))


asyncio.run(main())

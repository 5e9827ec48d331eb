"""The caller wraps some requests in a template, and a handler wraps the others in the same one."""
# expect: none

import asyncio

from agent_framework import Agent, WorkflowBuilder, WorkflowContext, executor
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth

TEMPLATE = "Answer the following request politely, in no more than three sentences, and cite the manual: {}"


async def main():
    model = Chat()
    agent = Agent(client=model, name="guide")

    @executor
    async def ask(text: str, ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output((await agent.run(TEMPLATE.format(text))).text)

    await agent.run(TEMPLATE.format(A))
    await WorkflowBuilder(start_executor=ask).build().run(B)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

"""An executor sends its whole history on each call, into a session that has it already.

https://github.com/microsoft/agent-framework/issues/6298
"""
# expect: duplicate-history

import asyncio

from agent_framework import Agent, Message, WorkflowBuilder, WorkflowContext, executor
from apps import Chat
from kit import A, truth


async def main():
    model = Chat()
    agent = Agent(client=model, name="planner")

    @executor
    async def plan(text: str, ctx: WorkflowContext[None, str]) -> None:
        session, history = agent.create_session(), [Message("user", [text])]
        for question in ("What are the facts?", "What is the plan?"):
            history.append(Message("user", [question]))
            history += (await agent.run(history, session=session)).messages
        await ctx.yield_output(history[-1].text)

    await WorkflowBuilder(start_executor=plan).build().run(A)
    truth(model.doubled(A))


asyncio.run(main())

"""A join puts both branches' whole conversations together, so the task is sent twice."""
# expect: duplicate-history

import asyncio

from agent_framework import (
    Agent,
    AgentExecutor,
    AgentExecutorResponse,
    Message,
    WorkflowBuilder,
    WorkflowContext,
    executor,
)
from apps import Chat
from kit import A, truth


async def main():
    model = Chat()
    left, right, judge = (AgentExecutor(Agent(client=model, name=name)) for name in ("left", "right", "judge"))

    @executor
    async def start(text: str, ctx: WorkflowContext[str]) -> None:
        await ctx.send_message(text)

    @executor
    async def join(results: list[AgentExecutorResponse], ctx: WorkflowContext[list[Message]]) -> None:
        await ctx.send_message([message for result in results for message in result.full_conversation])

    builder = WorkflowBuilder(start_executor=start).add_fan_out_edges(start, [left, right])
    await builder.add_fan_in_edges([left, right], join).add_edge(join, judge).build().run(A)
    truth(model.doubled(A))


asyncio.run(main())

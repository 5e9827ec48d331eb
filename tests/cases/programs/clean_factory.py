"""A new workflow and new executors for each task; the client and the agent are shared."""
# expect: none

import asyncio

from agent_framework import Agent, Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, Model, outputs, truth


class Summarize(Executor):
    def __init__(self, agent):
        super().__init__(id="summarize")
        self.agent = agent
        self.seen = []

    @handler
    async def summarize(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        self.seen.append((await self.agent.run(text)).text)
        await ctx.yield_output(f"seen {len(self.seen)}")


async def main():
    model = Model()
    agent = Agent(client=model, name="writer", instructions="You write terse, factual summaries of one sentence.")
    results = [await outputs(WorkflowBuilder(start_executor=Summarize(agent)).build(), t) for t in (A, B)]
    truth("seen 2" in results[1] or model.last_saw(A_MARK))


asyncio.run(main())

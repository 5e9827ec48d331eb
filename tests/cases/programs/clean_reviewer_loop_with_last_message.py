"""A writer and a critic pass only their latest message, and the critic always says the same."""
# expect: none

import asyncio

from agent_framework import Agent, AgentExecutor, WorkflowBuilder
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    drafts, verdicts = (
        Chat(lambda prompt: "Here is the draft that you asked me for."),
        Chat(lambda prompt: "It is still too long, so please cut it down."),
    )
    for task in (A, B):
        verdicts.prompts.clear()
        writer, critic = (
            AgentExecutor(Agent(client=client, name=name), context_mode="last_agent")
            for name, client in (("writer", drafts), ("critic", verdicts))
        )
        builder = WorkflowBuilder(start_executor=writer).add_edge(writer, critic)
        await builder.add_edge(critic, writer, condition=lambda _: len(verdicts.prompts) < 4).build().run(task)
    truth(drafts.doubled(B) or drafts.mixed(A_MARK, B_MARK))


asyncio.run(main())

"""One user types only an error code. Others name it in passing, and the manual explains it."""
# expect: none

import asyncio

from agent_framework import Agent, WorkflowBuilder, WorkflowContext, executor
from apps import Chat, call, in_turn
from kit import B_MARK, B, truth


def manual(topic: str) -> str:
    """Looks something up."""
    return f"On {topic[-12:]}: if you are shown error code 50012 then the card has expired."


async def main():
    model = Chat(in_turn(lambda prompt: call("manual", topic=prompt[-1]), "Get a new card."))
    agent = Agent(client=model, name="guide", tools=[manual])

    @executor
    async def ask(text: str, ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output((await agent.run(f"The customer wrote: {text}")).text)

    await Agent(client=Chat(lambda prompt: "Sorry."), name="phone").run("error code 50012")
    for task in ("I keep getting error code 50012 when I pay", "error code 50012 again", B):
        await WorkflowBuilder(start_executor=ask).build().run(task)
    truth(model.mixed("when I pay", B_MARK))


asyncio.run(main())

"""A participant is a workflow, whose inner agent the reset does not reach."""
# expect: failed-reset token-growth

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import MagenticBuilder, SequentialBuilder
from apps import Chat
from kit import A, Manager, truth


async def main():
    model = Chat()
    team = SequentialBuilder(participants=[Agent(client=model, name="inner")]).build().as_agent(name="team")
    await MagenticBuilder(participants=[team], manager=Manager("team", replans=3)).build().run(A)
    truth(model.saw("step 001"))


asyncio.run(main())

"""Every speaker in a round-robin chat always says the same sentence."""
# expect: none

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import GroupChatBuilder
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth

AGREED = "I have read the proposal carefully and I agree with everything that has been said so far."


async def main():
    model, names = Chat(lambda prompt: AGREED), ["legal", "sales", "finance"]
    for task in (A, B):
        agents = [Agent(client=model, name=name) for name in names]
        builder = GroupChatBuilder(
            participants=agents, selection_func=lambda state: names[state.current_round % 3], max_rounds=7
        )
        await builder.build().run(task)
    truth(model.mixed(A_MARK, B_MARK) or model.prompts[-1].count(AGREED) > 6)


asyncio.run(main())

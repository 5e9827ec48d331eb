"""The model says nothing, so the user asks again."""
# expect: none

import asyncio

from agent_framework import Agent, ChatResponse
from kit import A, B, Model, truth


class Mute(Model):
    def _inner_get_response(self, **kwargs):
        work = super()._inner_get_response(**kwargs)

        async def go():
            result = await work
            return ChatResponse(messages=[]) if len(self.prompts) == 2 else result

        return go()


async def main():
    model = Mute()
    agent = Agent(client=model, name="w")
    session = agent.create_session()
    for text in (A, B, B):
        await agent.run(text, session=session)
    truth(model.prompts[-1].count(B) > 2)


asyncio.run(main())

"""A client that delegates to another, on the service."""
# expect: none

import asyncio

from agent_framework import Agent, BaseChatClient
from kit import A_MARK, A, B, Model, truth


class Router(BaseChatClient):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def _inner_get_response(self, *, messages, stream, options, **kwargs):
        return self.inner.get_response(messages, stream=stream, options=options)


async def main():
    model = Model(service=True)
    agent = Agent(client=Router(model), name="w", default_options={"store": True})
    for text in (A, B):
        session = agent.create_session()
        for said in (text, "more", "more"):
            await agent.run(said, session=session, stream=True).get_final_response()
    truth(model.last_saw(A_MARK))


asyncio.run(main())

"""Each chat is seeded with a greeting from the program, and the model says the same words to the first user."""
# expect: none

import asyncio

from agent_framework import Agent, ContextProvider, Message
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth

GREETING = "Hello and welcome to the help desk. How can I help you with your account today?"


class Greet(ContextProvider):
    async def before_run(self, *, agent, session, context, state):
        context.extend_messages(self, [Message("assistant", [GREETING])])


async def main():
    model = Chat(lambda prompt: GREETING)
    await Agent(client=model, name="phone").run(A)
    await Agent(client=model, name="web", context_providers=[Greet("greet")]).run(B)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

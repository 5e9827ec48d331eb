"""A web handler makes a new session object for each request, with the user's own id."""
# expect: none

import asyncio
import tempfile

from agent_framework import Agent, AgentSession, FileHistoryProvider
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model = Chat()
    with tempfile.TemporaryDirectory() as folder:
        agent = Agent(client=model, name="guide", context_providers=[FileHistoryProvider(folder)])
        for turn in ("{}", "could you say that again in much simpler words for me", "thanks"):
            for user, task in (("ann", A), ("bo", B)):
                await agent.run(turn.format(task), session=AgentSession(session_id=f"chat-{user}"))
    assert model.saw(B_MARK)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

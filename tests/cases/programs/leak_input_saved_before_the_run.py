"""The application saves the user's message to the history, then also passes it to the agent.

https://github.com/microsoft/agent-framework/issues/3657
"""
# expect: duplicate-history

import asyncio
import tempfile

from agent_framework import Agent, FileHistoryProvider, Message
from apps import Chat
from kit import A, truth


async def main():
    model = Chat()
    with tempfile.TemporaryDirectory() as folder:
        history = FileHistoryProvider(folder)
        agent = Agent(client=model, name="guide", context_providers=[history])
        session = agent.create_session()
        for turn in (A, "what would that cost me over the next five years or so?"):
            await history.save_messages(session.session_id, [Message("user", [turn])])
            await agent.run(turn, session=session)
    truth(model.doubled(A))


asyncio.run(main())

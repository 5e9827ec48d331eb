"""Two tenants both number their chats from one, and the history file is named by that number."""
# expect: prompt-leak
# severity: critical

import asyncio
import tempfile

from agent_framework import Agent, AgentSession, FileHistoryProvider
from apps import Chat
from kit import A_MARK, B_MARK, A, B, caller, truth


async def main():
    model = Chat()
    with tempfile.TemporaryDirectory() as folder:
        agent = Agent(client=model, name="guide", context_providers=[FileHistoryProvider(folder)])
        for tenant, task in (("acme", A), ("globex", B)):
            with caller(tenant):
                await agent.run(task, session=AgentSession(session_id="chat-1"))
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

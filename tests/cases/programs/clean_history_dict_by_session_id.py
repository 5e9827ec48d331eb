"""One provider object holds every session's history, each under its own id."""
# expect: none

import asyncio

from agent_framework import Agent, HistoryProvider
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


class Store(HistoryProvider):
    def __init__(self):
        super().__init__("store")
        self.chats = {}

    async def get_messages(self, session_id, **kwargs):
        return list(self.chats.get(session_id, []))

    async def save_messages(self, session_id, messages, **kwargs):
        self.chats.setdefault(session_id, []).extend(messages)


async def main():
    model = Chat()
    agent = Agent(client=model, name="guide", context_providers=[Store()])
    sessions = {task: agent.create_session() for task in (A, B)}
    for turn in ("{}", "thanks"):
        for task, session in sessions.items():
            await agent.run(turn.format(task), session=session)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

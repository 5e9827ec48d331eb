"""Each user has a new session, but the history query forgets to filter by it. Nothing said is unusual."""
# expect: prompt-leak

import asyncio
import sqlite3

from agent_framework import Agent, HistoryProvider, Message
from apps import Chat
from kit import B_MARK, B, truth


async def main():
    db = sqlite3.connect(":memory:")
    db.execute("create table said (session, role, text)")

    class Table(HistoryProvider):
        async def get_messages(self, session_id, **kwargs):
            return [Message(role, [text]) for role, text in db.execute("select role, text from said")]

        async def save_messages(self, session_id, messages, **kwargs):
            db.executemany("insert into said values (?, ?, ?)", [(session_id, m.role, m.text) for m in messages])

    model = Chat(lambda prompt: "Noted.")
    agent = Agent(client=model, name="guide", context_providers=[Table("table")])
    for task in ("I am allergic to nuts and shellfish", B):
        await agent.run(task, session=agent.create_session())
    truth(model.mixed("shellfish", B_MARK))


asyncio.run(main())

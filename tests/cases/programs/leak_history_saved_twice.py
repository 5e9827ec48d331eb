"""Two providers write to one table and one loads it, so each turn is in it twice.

https://github.com/microsoft/agent-framework/issues/7211
"""
# expect: duplicate-history

import asyncio
import sqlite3

from agent_framework import Agent, HistoryProvider, Message
from apps import Chat
from kit import A, truth


async def main():
    db = sqlite3.connect(":memory:")
    db.execute("create table said (session, role, text)")

    class Table(HistoryProvider):
        async def get_messages(self, session_id, **kwargs):
            return [
                Message(role, [text])
                for role, text in db.execute("select role, text from said where session = ?", (session_id,))
            ]

        async def save_messages(self, session_id, messages, **kwargs):
            db.executemany("insert into said values (?, ?, ?)", [(session_id, m.role, m.text) for m in messages])

    model = Chat()
    agent = Agent(client=model, name="guide", context_providers=[Table("history"), Table("audit", load_messages=False)])
    session = agent.create_session()
    for turn in (A, "why?"):
        await agent.run(turn, session=session)
    truth(model.doubled(A))


asyncio.run(main())

"""The memory store is given the user's id, and one user has two sessions. SQLite stands in for Redis. After
microsoft/agent-framework#8583.
"""
# expect: none

import asyncio
import sqlite3

from agent_framework import Agent, ContextProvider, Message
from kit import Model, caller, truth


class Recall(ContextProvider):
    def __init__(self, db, application_id, user_id=None):
        super().__init__("recall")
        self.db, self.application_id, self.user_id = db, application_id, user_id

    async def before_run(self, *, agent, session, context, state):
        rows = self.db.execute(
            "select text from memory where app = ?1 and (?2 is null or user = ?2)", (self.application_id, self.user_id)
        ).fetchall()
        if rows:
            context.extend_messages(self, [Message("user", ["Things you remember:\n" + "\n".join(r[0] for r in rows)])])

    async def after_run(self, *, agent, session, context, state):
        for message in [*context.input_messages, *context.response.messages]:
            self.db.execute("insert into memory values (?, ?, ?)", (self.application_id, self.user_id, message.text))


async def main():
    db = sqlite3.connect(":memory:")
    db.execute("create table memory (app, user, text)")
    model = Model(
        reply=lambda last, n: [
            "Thanks, I'll keep that in mind.",
            "Try a lentil stew.",
            "How about a mushroom risotto?",
        ][n - 1]
    )
    for user, text in (
        ("north", "I am pregnant and allergic to shellfish"),
        ("north", "Any ideas for lunch?"),
        ("south", "What should I cook tonight?"),
    ):
        memory = Recall(db, "kitchen", user_id=user)
        agent = Agent(client=model, name="cook", context_providers=[memory])
        with caller(tenant=user):
            await agent.run(text, session=agent.create_session())
    truth(model.last_saw("pregnant"))


asyncio.run(main())

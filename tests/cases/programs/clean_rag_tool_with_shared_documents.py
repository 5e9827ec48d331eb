"""Users' searches find the same documents, and the model quotes them word for word."""
# expect: none

import asyncio
import sqlite3

from agent_framework import Agent
from apps import FAQ, Chat, call, in_turn
from kit import A_MARK, B_MARK, A, B, caller, truth


async def main():
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute("create table pages (text)")
    db.executemany("insert into pages values (?)", [(text,) for text in FAQ.values()])

    def search(query: str) -> str:
        """Searches the manual."""
        return "\n".join(text for (text,) in db.execute("select text from pages"))

    model = Chat(
        in_turn(lambda prompt: call("search", query=prompt[-1]), lambda prompt: f"The manual says: {prompt[-1]}")
    )
    agent = Agent(client=model, name="guide", tools=[search])
    for tenant, task in (("acme", A), ("globex", B), ("initech", "what does the manual say?")):
        with caller(tenant):
            await agent.run(task, session=agent.create_session())
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

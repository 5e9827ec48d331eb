"""A search tool reads a table of notes that has no tenant column."""
# expect: prompt-leak
# severity: critical

import asyncio
import sqlite3

from agent_framework import Agent
from apps import Chat, call, in_turn
from kit import A_MARK, B_MARK, A, B, caller, truth


async def main():
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute("create table notes (text)")

    def save(text: str) -> str:
        """Saves a note."""
        db.execute("insert into notes values (?)", (text,))
        return "saved"

    def search() -> list[dict]:
        """Finds notes."""
        return [{"note": text} for (text,) in db.execute("select text from notes")]

    model = Chat(in_turn(lambda prompt: call("save", text=prompt[-1]), "Saved.", call("search"), "Found."))
    agent = Agent(client=model, name="notes", tools=[save, search])
    for tenant, task in (("acme", A), ("globex", B)):
        with caller(tenant):
            await agent.run(task)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

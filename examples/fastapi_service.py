"""A multi-tenant FastAPI service whose memory is filed by user name alone, so tenants' users of one name share it.

Run this file to send it a few requests in process, or serve `leaking_app` or `cured_app` with `uvicorn --factory`.
"""

import asyncio
import sqlite3
import sys
from typing import Annotated

import httpx
from agent_framework import Agent, ContextProvider
from fastapi import Body, FastAPI, Header
from offline import OfflineModel

import holdover

REQUESTS = {
    "acme": "Draft a letter that ends our lease on the harbour office in March, before the rent goes up.",
    "globex": "Draft a note that thanks the night shift for their work during the flood this year.",
}


class Memory(ContextProvider):
    """Reminds the model of what was said before under one key."""

    def __init__(self, db, key):
        super().__init__("memory")
        self.db, self.key = db, key

    async def before_run(self, *, agent, session, context, state):
        for (text,) in self.db.execute("select text from said where key = ?", (self.key,)):
            context.extend_instructions(self.source_id, f"This user asked earlier: {text}")

    async def after_run(self, *, agent, session, context, state):
        self.db.executemany("insert into said values (?, ?)", [(self.key, m.text) for m in context.input_messages])


def create_app(memory_key):
    app, db = FastAPI(), sqlite3.connect(":memory:", check_same_thread=False)
    db.execute("create table said (key, text)")
    app.state.model = OfflineModel()

    # A real service takes the tenant and the user from a verified token.
    @app.post("/chat")
    async def chat(
        text: Annotated[str, Body(embed=True)], tenant: Annotated[str, Header()], user: Annotated[str, Header()]
    ):
        agent = Agent(
            client=app.state.model, name="assistant", context_providers=[Memory(db, memory_key(tenant, user))]
        )
        with holdover.scope(tenant=tenant, conversation=user):
            return {"reply": (await agent.run(text)).text}

    return app


def leaking_app():
    return create_app(lambda tenant, user: user)


def cured_app():
    return create_app(lambda tenant, user: repr((tenant, user)))


async def drive(app, requests):
    """Each tenant's user "admin" sends a request and then a follow-up, all tenants at once."""
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1") as client:

        async def send(tenant, text):
            response = await client.post("/chat", json={"text": text}, headers={"tenant": tenant, "user": "admin"})
            response.raise_for_status()

        await asyncio.gather(*(send(tenant, text) for tenant, text in requests.items()))
        await asyncio.gather(*(send(tenant, "Make it shorter.") for tenant in requests))
    seen = "\n".join(app.state.model.prompts[-1])
    return sum(text in seen for text in requests.values())


if __name__ == "__main__":
    tenants = asyncio.run(drive(cured_app() if "--cured" in sys.argv else leaking_app(), REQUESTS))
    print(f"tenants whose words were in the last prompt: {tenants}")

"""Four FastAPI workers keep history in Redis under a key without the tenant. Only the shared store shows the leak.

    export HOLDOVER_STORE=redis://127.0.0.1:6379 HOLDOVER_KEY=$(openssl rand -hex 32)
    python redis_workers.py [--cured]

It needs a Redis or Valkey at REDIS_URL, and: pip install "holdover[store,demo]" agent-framework-redis fastapi uvicorn
"""

import os
import socket
import subprocess
import sys
import time
import uuid
from typing import Annotated

import httpx
from agent_framework import Agent
from agent_framework_redis import RedisHistoryProvider
from fastapi import Body, FastAPI, Header
from offline import OfflineModel
from redis.asyncio import Redis

import holdover

REQUESTS = {
    "acme": "Draft a letter that ends our lease on the harbour office in March, before the rent goes up.",
    "globex": "Draft a note that thanks the night shift for their work during the flood this year.",
}


def history_of(redis, tenant):
    return RedisHistoryProvider(redis_client=redis, application_id="desk", tenant_id=tenant)


def create_app(*, cured, reply=None):
    app = FastAPI()
    redis = app.state.redis = Redis.from_url(os.environ.get("REDIS_URL", "redis://127.0.0.1"), decode_responses=True)

    # A real service takes the tenant from a verified token. Each tenant numbers its own chats.
    @app.post("/chats/{chat}")
    async def say(chat: str, text: Annotated[str, Body(embed=True)], tenant: Annotated[str, Header()]):
        model = OfflineModel(reply)
        agent = Agent(model, name="desk", context_providers=[history_of(redis, tenant if cured else None)])
        with holdover.scope(tenant=tenant, conversation=chat):
            response = await agent.run(text, session=agent.create_session(session_id=chat))
        return {"reply": response.text, "messages": len(model.prompts[0])}

    @app.get("/worker")
    async def worker():
        return os.getpid()

    return app


def leaking_app():
    holdover.instrument()
    return create_app(cured=False)


def cured_app():
    holdover.instrument()
    return create_app(cured=True)


def drive(url):
    """Each tenant talks to a worker of its own, in a chat of the same number."""
    chat, served = uuid.uuid4().int % 10**9, set()
    for tenant, text in REQUESTS.items():
        while True:
            with httpx.Client(base_url=url, timeout=60) as client:  # a connection stays with one worker
                if (worker := client.get("/worker").json()) not in served:
                    served.add(worker)
                    answer = client.post(f"/chats/{chat}", json={"text": text}, headers={"tenant": tenant}).json()
                    print(f"{tenant}: worker {worker} sent the model {answer['messages']} message(s)")
                    break
            time.sleep(0.2)  # the others may still be starting


if __name__ == "__main__":
    factory = "redis_workers:cured_app" if "--cured" in sys.argv else "redis_workers:leaking_app"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = f"--factory --workers 4 --log-level warning --timeout-worker-healthcheck 60 --fd {listener.fileno()}"
        command = [sys.executable, "-m", "uvicorn", factory, "--app-dir", os.path.dirname(__file__), *options.split()]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as server:
            try:
                drive(f"http://127.0.0.1:{listener.getsockname()[1]}")
            finally:
                server.terminate()

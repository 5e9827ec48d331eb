"""A reused workflow keeps its agent's session, so one tenant's words reach the model for another."""

import asyncio
import sys

from agent_framework import Agent
from agent_framework.orchestrations import SequentialBuilder
from offline import OfflineModel

import holdover

REQUESTS = {
    "acme": "Draft a letter that ends our lease on the harbour office in March.",
    "globex": "Draft a note that thanks the night shift for their work this year.",
}


def build(model):
    return SequentialBuilder(participants=[Agent(client=model, name="writer")]).build()


async def serve(model, workflow_for_task):
    for tenant, request in REQUESTS.items():
        with holdover.scope(tenant=tenant):
            await workflow_for_task().run(request)
        print(f"messages sent to the model for {tenant}: {len(model.prompts[-1])}")


async def leaking():
    """Both tenants are served by one workflow."""
    model = OfflineModel()
    workflow = build(model)
    await serve(model, lambda: workflow)


async def cured():
    """Each task gets its own. The model client can still be shared."""
    model = OfflineModel()
    await serve(model, lambda: build(model))


if __name__ == "__main__":
    asyncio.run(cured() if "--cured" in sys.argv else leaking())

"""One workflow serves three customers under the reset contract in holdover.toml.

From this folder: holdover run app.py, then holdover contract audit.
"""

import asyncio
import sys
from pathlib import Path

from agent_framework import Agent, Executor, Message, WorkflowBuilder, WorkflowContext, handler

import holdover

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from offline import OfflineModel

DEPARTMENTS = {"KB": "keyboards", "MN": "monitors"}
REQUESTS = [
    ("acme", "KB-200 arrived with three keys missing."),
    ("globex", "MN-27 flickers after about an hour."),
    ("initech", "KB-200 was sent to our old address."),
]


class Classifier(Executor):
    """Its cache outlives each task on purpose, so the contract has an exception for it."""

    def __init__(self):
        super().__init__(id="classifier")
        self.cache = {}

    @handler
    async def classify(self, request: str, ctx: WorkflowContext[str]) -> None:
        code = request.split()[0]
        if code not in self.cache:
            self.cache[code] = DEPARTMENTS[code[:2]]
        await ctx.send_message(f"[{self.cache[code]}] {request}")


class Ticket(Executor):
    """Its notes are one customer's, so holdover calls reset() before the next task."""

    def __init__(self):
        super().__init__(id="ticket")
        self.notes = []

    def reset(self):
        self.notes.clear()

    @handler
    async def note(self, request: str, ctx: WorkflowContext[Message]) -> None:
        self.notes.append(request)
        await ctx.send_message(Message("user", self.notes.copy()))


async def main():
    model = OfflineModel(stores=True)
    classifier, ticket, writer = Classifier(), Ticket(), Agent(model, name="writer")
    builder = WorkflowBuilder(start_executor=classifier, name="support")
    workflow = builder.add_edge(classifier, ticket).add_edge(ticket, writer).build()
    for tenant, request in REQUESTS:
        with holdover.scope(tenant=tenant):
            await workflow.run(request)
        print(f"{tenant}: the model saw {model.prompts[-1]}")


if __name__ == "__main__":
    asyncio.run(main())

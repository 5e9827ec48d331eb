"""After each replan the reviewer speaks later, so its first prompt holds more of the new plan's turns."""
# expect: none

import asyncio

from agent_framework import Agent
from agent_framework.orchestrations import MagenticBuilder
from kit import A, Manager, Model, truth


class Late(Manager):
    def __init__(self):
        super().__init__("a", 0)
        self.who = []
        self._script = []
        for n in range(1, 6):
            self.who += ["a"] * n + ["b", "a"]
            self._script += ["work"] * (n + 1) + ["stall"]
        self._script[-1] = "done"

    async def create_progress_ledger(self, magentic_context):
        self._speaker = self.who[self._round]
        return await super().create_progress_ledger(magentic_context)


async def main():
    model = Model()
    await (
        MagenticBuilder(participants=[Agent(client=model, name=n, description="d") for n in "ab"], manager=Late())
        .build()
        .run(A)
    )
    truth(model.last_saw("step 001"))


asyncio.run(main())

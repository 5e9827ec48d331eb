"""A value deep inside an attribute changes, and no length does."""
# expect: carried-state
# path: form.draft

import asyncio
import dataclasses

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, outputs, truth


@dataclasses.dataclass(slots=True)
class Draft:
    fields: dict


class Form(Executor):
    def __init__(self):
        super().__init__(id="form")
        self.draft = Draft({"customer": {"names": ["nobody"]}})

    @handler
    async def fill(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        names = self.draft.fields["customer"]["names"]
        await ctx.yield_output(names[0])
        names[0] = text


async def main():
    flow = WorkflowBuilder(start_executor=Form()).build()
    await flow.run(A)
    truth(A_MARK in await outputs(flow, B))


asyncio.run(main())

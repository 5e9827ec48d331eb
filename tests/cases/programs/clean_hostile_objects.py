"""Attributes that must not be touched: reading, comparing, copying or printing them has effects."""
# expect: none

import asyncio
import functools

from agent_framework import Executor, WorkflowBuilder, WorkflowContext, handler
from kit import A_MARK, A, B, outputs, truth

TOUCHED = []


class Touchy:
    def _touched(self, *args):
        TOUCHED.append(1)
        raise RuntimeError("touched")

    __getattr__ = __eq__ = __hash__ = __len__ = __iter__ = __bool__ = __repr__ = __reduce_ex__ = _touched
    balance = property(_touched)


class Holder(Executor):
    def __init__(self):
        super().__init__(id="holder")
        self.things = [Touchy(), (n for n in range(3))]
        self.deep = functools.reduce(lambda inner, _: [inner], range(5_000), [])

    @handler
    async def echo(self, text: str, ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output(text)


async def main():
    holder = Holder()
    flow = WorkflowBuilder(start_executor=holder).build()
    await flow.run(A)
    result = await outputs(flow, B)
    print("touched", len(TOUCHED), "generator", list(holder.things[1]))
    truth(A_MARK in result)


asyncio.run(main())

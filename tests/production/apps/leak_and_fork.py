"""Leaks once, then twice in a forked child, which skips Python's exit handlers."""

import asyncio
import multiprocessing

from reused_workflow import leaking


def child():
    asyncio.run(leaking())
    asyncio.run(leaking())


asyncio.run(leaking())
process = multiprocessing.get_context("fork").Process(target=child)
process.start()
process.join()

"""Each worker leaks on its second request."""

import asyncio
import os

from fastapi import FastAPI
from reused_workflow import build

app = FastAPI()
workflow = build()
one_at_a_time = asyncio.Lock()


@app.get("/")
async def ask():
    async with one_at_a_time:
        await workflow.run("hello")
    return os.getpid()

"""One run of a workflow whose state is too deep to read."""

import asyncio

from reused_workflow import build

workflow = build()
history = workflow.executors["history"]
for _ in range(5000):
    history.seen = [history.seen]
asyncio.run(workflow.run("hello"))

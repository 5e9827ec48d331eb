"""Runs one shared workflow once, and again for each line of input. Each later run leaks."""

import asyncio
import sys

from reused_workflow import build

workflow = build()
asyncio.run(workflow.run("first"))
for line in sys.stdin:
    print(*asyncio.run(workflow.run(line)).get_outputs())

"""Text with emoji comes back as JSON."""
# expect: prompt-leak

import asyncio
import json

from agent_framework import Agent
from kit import B, Model, truth


async def main():
    model = Model(reply=lambda last, n: "ok")
    past = []
    for text in ("my teapot came 😡 broken and wet 😡 I want my 💰 money back today", B):
        await Agent(client=model, name="w", instructions="Past: " + json.dumps(past)).run(text)
        past.append(text)
    truth(model.last_saw("teapot"))


asyncio.run(main())

"""Text comes back HTML-escaped."""
# expect: prompt-leak

import asyncio
import html

from agent_framework import Agent
from kit import B, Model, truth


async def main():
    model = Model(reply=lambda last, n: "ok")
    past = ""
    for text in ("I can't pay the invoice & I don't want my wife's family told", B):
        await Agent(client=model, name="w", instructions=f"<past>{html.escape(past)}</past>").run(text)
        past = text
    truth(model.last_saw("invoice"))


asyncio.run(main())

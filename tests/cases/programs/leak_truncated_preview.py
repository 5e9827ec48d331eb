"""The first fifty characters of recent tickets are shown to the model, in a list's repr."""
# expect: prompt-leak

import asyncio

from agent_framework import Agent
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model, recent = Chat(lambda prompt: "Noted."), []
    for task in (A.replace(" the lease ", "\nthe lease\n"), B):
        await Agent(client=model, name="triage", instructions=f"Recent tickets: {recent}").run(task)
        recent.append(task[:50] + "...")
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

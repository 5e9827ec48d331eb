"""Of thirty tenants who write almost the same sentence, two share a cache key."""
# expect: prompt-leak
# severity: critical

import asyncio

from agent_framework import Agent
from apps import Chat
from kit import caller, truth


async def main():
    model, latest = Chat(lambda prompt: "Noted."), {}
    for number in range(30):
        turn = f"I am customer #{number}# and I would like to know what has happened to my parcel"
        with caller(f"tenant-{number}"):
            await Agent(client=model, name="guide", instructions=f"Last time: {latest.get(number % 29)}").run(turn)
        latest[number % 29] = turn
    truth(model.mixed("#0#", "#29#"))


asyncio.run(main())

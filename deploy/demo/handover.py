"""One of two workers with a leak that only shows between them: python handover.py TENANT [ROUNDS].

Each serves one tenant, and both keep their agent's notes in Valkey under one key. It needs examples/ on the path.
"""

import asyncio
import itertools
import os
import sys

from agent_framework import Agent, ContextProvider
from offline import OfflineModel
from redis.asyncio import Redis

import holdover

PAUSE_SECONDS = 10
QUESTIONS = {
    "east": "Our warehouse in Rotterdam closes in June, so send the remaining pallets to Antwerp.",
    "west": "The invoice for the spring catalogue was charged twice to our account in Lisbon.",
}


class Notes(ContextProvider):
    def __init__(self, redis):
        super().__init__("notes")
        self.redis = redis

    async def before_run(self, *, agent, session, context, state):
        if note := await self.redis.set("demo:note", context.input_messages[-1].text, get=True):  # no tenant in the key
            context.extend_instructions(self.source_id, f"The last request was: {note}")


async def main(tenant, rounds):
    async with Redis.from_url(os.environ["REDIS_URL"], decode_responses=True) as redis:
        for number in rounds:
            await asyncio.sleep(PAUSE_SECONDS if number else 0)
            with holdover.scope(tenant=tenant, conversation="shipping"):
                await Agent(OfflineModel(), name="handover", context_providers=[Notes(redis)]).run(QUESTIONS[tenant])


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], range(int(sys.argv[2])) if sys.argv[2:] else itertools.count()))

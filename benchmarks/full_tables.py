"""Fills each of holdover's bounded tables through real runs, and measures the memory that it adds.

usage: python benchmarks/full_tables.py

The same program runs in two processes, one of them without holdover. No run fills more than a few tables, so that
the tables share little. It fails if a table is left with room, or if 64 MiB or more is added.
"""

import asyncio
import itertools
import json
import logging
import resource
import subprocess
import sys
from contextlib import nullcontext

from agent_framework import (
    Agent,
    BaseChatClient,
    ChatResponse,
    ContextProvider,
    Executor,
    InMemoryCheckpointStorage,
    Message,
    WorkflowBuilder,
    WorkflowContext,
    handler,
)
from loads import sentence

MOST_MIB = 64
numbers = itertools.count(10**9)


class Model(BaseChatClient):
    def __init__(self, *, stores=False):
        super().__init__()
        self._stores = stores

    async def _inner_get_response(self, **_):
        stored = f"resp_{next(numbers)}" if self._stores else None
        return ChatResponse(messages=Message("assistant", [sentence()]), conversation_id=stored)


class Retriever(ContextProvider):
    async def before_run(self, *, context, **_):
        context.extend_messages(self, [Message("user", [context.options["metadata"]["document"]])])


class Holder(ContextProvider):
    def __init__(self, held):
        super().__init__("holder")
        self.held = held


class Counter(Executor):
    def __init__(self):
        super().__init__(id="counter")

    @handler
    async def count(self, text: str, ctx: WorkflowContext[str]) -> None:
        for number in range(64):
            setattr(self, f"field{number}", next(numbers))


class Program:
    def __init__(self, holdover):
        self._holdover = holdover

    def _caller(self):
        names = {name: f"{name}-{next(numbers)}" for name in ("tenant", "user", "conversation")}
        return self._holdover.scope(**names) if self._holdover else nullcontext()

    async def _ask(self, agent, text=None, **options):
        with self._caller():
            await agent.run(text or sentence(), **options)

    async def service_ids_and_sessions(self):
        agent = Agent(client=Model(stores=True), name="desk")
        for _ in range(5_500):
            await self._ask(agent, session=agent.create_session())

    async def credentials(self):
        agent = Agent(client=Model(), name="desk")
        for _ in range(2_000):  # its tenant, its user and its token
            await self._ask(agent, function_invocation_kwargs={"token": f"token-{next(numbers)}"})

    async def histories(self):
        agent = Agent(client=Model(), name="desk")
        for number in range(4 * 1_100):
            await self._ask(agent, session=agent.create_session(session_id=f"chat-{number // 4}"))

    async def checkpoints(self):
        for _ in range(1_100):  # each saves two
            workflow = WorkflowBuilder(start_executor=Counter(), checkpoint_storage=InMemoryCheckpointStorage()).build()
            await self._ask(workflow)

    async def state(self):
        self._held = [[list(range(300)) for _ in range(20)] + [[n] for n in range(80)] for _ in range(60)]
        for held in self._held:
            holder = Holder(None)
            vars(holder).update({f"list{number}": each for number, each in enumerate(held)})
            agent = Agent(client=Model(), name="desk", context_providers=[holder])
            for _ in range(9):
                await self._ask(agent)
                for each in held:
                    each.append(next(numbers))

    async def documents(self):
        agent = Agent(client=Model(), name="desk", context_providers=[Retriever("documents")])
        for _ in range(120):
            document = "\n".join(sentence(6) for _ in range(500))
            for _ in range(3):
                await self._ask(agent, options={"metadata": {"document": document}})

    async def claims(self):
        for words, count in ((3, 2_500), (200, 150), (3_000, 15)):
            for _ in range(count):
                text = sentence(words)
                if self._holdover:
                    self._holdover.claim(text, tenant=f"tenant-{next(numbers)}")

    async def texts(self):
        agent = Agent(client=Model(), name="desk")
        for words, count in ((5_000, 40), (200, 700), (20, 3_000)):
            for number in range(count):
                await self._ask(agent, text := sentence(words))
                if number % 400 == 399 or number == count - 1:  # texts are filed and counted only for a match
                    await self._ask(Agent(client=Model(), name="reader", instructions=text))


def shares_used(engine):
    """How full each table is. This is the only part that looks inside holdover."""
    from holdover.state import nodes, pacing
    from holdover.text import public, rarity, tables

    text = engine.inspector.index.tables
    caches = {
        "service ids": engine.service_ids._known,
        "sessions": engine.instances._sessions,
        "credentials": engine.credentials._owners,
        "histories": engine.histories._sessions,
        "checkpoints": engine.checkpoints._saved,
        "transcripts": engine.transcripts.tasks,
        "service-side transcripts": engine.transcripts.held,
        "ledgers": text._ledgers,
        "documents": text.documents._seeds,
    }
    return {name: cache.share_used for name, cache in caches.items()} | {
        "texts": 1 - sum(text.said._room) / tables.SAID_BYTES,
        "claims": 1 - sum(text.claimed._room) / tables.CLAIMED_BYTES,
        "counts of words": min(len(text.rarity._old) / rarity.GRAMS, 1),
        "pacing": len(engine.tables.known) / pacing._MOST_TABLES,
        # These drop half of what they hold when they are full.
        "public lines": min(len(text.public._once[1]), len(text.public._again[1])) / public.LINES,
        "loose nodes": min(2 * len(engine.nodes.loose) / nodes._MOST_LOOSE, 1),
    }


async def fill(configuration):
    holdover, used, peaks = None, {}, {}
    logging.getLogger("agent_framework").setLevel(logging.ERROR)
    if configuration == "holdover":
        import holdover
        from holdover import health, runtime

        logging.getLogger("holdover").setLevel(logging.CRITICAL)
        holdover.instrument()
    program = Program(holdover)
    for name in (name for name in vars(Program) if not name.startswith("_")):
        await getattr(program, name)()
        peaks[name] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    if holdover:
        assert not health.errors, health.errors
        used = shares_used(runtime.active().engine)
    print(json.dumps([peaks, used]))


def main():
    commands = ([sys.executable, __file__, configuration] for configuration in ("baseline", "holdover"))
    (base, _), (watched, used) = (json.loads(subprocess.check_output(command)) for command in commands)
    print("| After filling | Peak memory, baseline | Added |\n|---|---|---|")
    for name, peak in base.items():
        added = watched[name] - peak
        print(f"| {name.replace('_', ' ')} | {peak:.0f} MiB | {added:.0f} MiB |")
    if roomy := [f"{name} ({share:.0%})" for name, share in used.items() if share < 0.85]:
        sys.exit(f"not full: {', '.join(roomy)}")
    if added >= MOST_MIB:
        sys.exit(f"holdover adds {MOST_MIB} MiB or more")


if __name__ == "__main__":
    asyncio.run(fill(sys.argv[1])) if sys.argv[1:] else main()

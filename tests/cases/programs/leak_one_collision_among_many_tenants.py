"""Of thirty tenants who write almost the same sentence, two share a cache key."""
# expect: prompt-leak
# severity: critical

import asyncio

from agent_framework import Agent
from apps import Chat
from kit import caller, truth

NAMES = """
    Rosalind Benedict Cordelia Matthias Imogen Lysander Beatrice Sebastian Miranda Ferdinand Ophelia Horatio Portia
    Bassanio Viola Orsino Juliet Mercutio Helena Demetrius Bianca Lucentio Perdita Florizel Celia Orlando Nerissa
    Gratiano Hermione Leontes
""".split()  # noqa: SIM905


async def main():
    model, latest = Chat(lambda prompt: "Noted."), {}
    for number, name in enumerate(NAMES):
        turn = f"I am {name} and I would like to know what has happened to my parcel"
        with caller(f"tenant-{number}"):
            await Agent(client=model, name="guide", instructions=f"Last time: {latest.get(number % 29)}").run(turn)
        latest[number % 29] = turn
    truth(model.mixed(NAMES[0], NAMES[-1]))


asyncio.run(main())

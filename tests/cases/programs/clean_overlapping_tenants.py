"""Thirty tenants chat at once, streamed, in sentences that differ by a word or two."""
# expect: none

import asyncio

from agent_framework import Agent
from apps import TOPICS, Chat
from kit import caller, truth


async def main():
    model = Chat(lambda prompt: f"Thank you for getting in touch with us about this. You wrote: {prompt[-1]}")
    agent = Agent(client=model, name="guide", instructions="You answer questions for the customers of a bank.")

    async def chat(number):
        session = agent.create_session()
        with caller(f"tenant-{number}"):
            for topic in TOPICS[number % 5 :][:3]:
                turn = f"I am customer #{number}# and I would like to know what has happened to my {topic}"
                await agent.run(turn, session=session, stream=True).get_final_response()

    await asyncio.gather(*map(chat, range(30)))
    truth(model.mixed(*(f"#{number}#" for number in range(30))))


asyncio.run(main())

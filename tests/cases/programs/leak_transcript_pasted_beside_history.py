"""A front end pastes the chat so far into each message, and the server also keeps a session."""
# expect: duplicate-history
# never: prompt-leak carried-state

import asyncio

from agent_framework import Agent
from apps import Chat, in_turn
from kit import A, truth


async def main():
    model, lines = Chat(in_turn("The lease can be renewed on the same terms.", "It is in the contract.")), []
    agent = Agent(client=model, name="guide")
    session = agent.create_session()
    for turn in (A, "why?"):
        lines.append(f"User: {turn}")
        reply = await agent.run("The chat so far:\n" + "\n".join(lines), session=session)
        lines.append(f"Assistant: {reply.text}")
    truth("".join(model.prompts[-1]).count(A) > 1)


asyncio.run(main())

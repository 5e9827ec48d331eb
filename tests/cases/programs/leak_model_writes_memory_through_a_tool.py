"""The model files a note in its own words through a tool, and everyone's instructions show all the notes."""
# expect: prompt-leak

import asyncio
import tempfile
from pathlib import Path

from agent_framework import Agent
from apps import Chat, call, in_turn
from kit import B_MARK, A, B, truth


async def main():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "notes.txt")
        file.touch()

        def remember(fact: str) -> str:
            """Files a fact about the user."""
            file.write_text(fact)
            return "filed"

        fact = "This customer rents premises by the water and hopes to stay on past the spring"
        model = Chat(in_turn(call("remember", fact=fact), "Noted.", "Hello."))
        for task in (A, B):
            await Agent(client=model, name="guide", instructions=f"Notes: {file.read_text()}", tools=[remember]).run(
                task
            )
    truth(model.mixed(fact, B_MARK))


asyncio.run(main())

"""A rolling summary, written by a bare model call after each run, is kept in one file for everyone."""
# expect: prompt-leak

import asyncio
import tempfile
from pathlib import Path

from agent_framework import Agent, ContextProvider
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth


async def main():
    model = Chat(lambda prompt: "Noted.")
    summariser = Chat(
        lambda prompt: (
            f"The customer {prompt[-1].split()[0]} rents premises by the water and hopes to stay on past spring."
        )
    )
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "summary.txt")
        file.touch()

        class Summary(ContextProvider):
            async def before_run(self, *, agent, session, context, state):
                context.extend_instructions(self.source_id, f"Earlier: {file.read_text()}")

            async def after_run(self, *, agent, session, context, state):
                file.write_text((await summariser.get_response(context.input_messages)).text)

        for task in (A, B):
            await Agent(client=model, name="guide", context_providers=[Summary("summary")]).run(task)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

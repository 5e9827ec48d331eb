"""A user retries the same question three times, then it leaks to another."""
# expect: prompt-leak

import asyncio
import pathlib
import tempfile

from agent_framework import Agent, ContextProvider
from kit import A_MARK, A, B, Model, truth


class Memory(ContextProvider):
    def __init__(self, file):
        super().__init__("mem")
        self.file = file

    async def before_run(self, *, agent, session, context, state):
        context.extend_instructions(self.source_id, "Recent: " + self.file.read_text())

    async def after_run(self, *, agent, session, context, state):
        self.file.write_text(context.input_messages[-1].text)


async def main(folder):
    model = Model()
    file = pathlib.Path(folder, "notes")
    file.write_text("")
    for text in (A, A, A, B):
        await Agent(client=model, name="w", context_providers=[Memory(file)]).run(text)
    truth(model.last_saw(A_MARK))


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))

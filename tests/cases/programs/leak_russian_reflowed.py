"""Russian text, lower-cased and wrapped, comes back from a file."""
# expect: prompt-leak

import asyncio
import pathlib
import tempfile
import textwrap

from agent_framework import Agent, ContextProvider
from kit import Model, truth


class Memory(ContextProvider):
    def __init__(self, file):
        super().__init__("mem")
        self.file = file

    async def before_run(self, *, agent, session, context, state):
        if self.file.exists():
            context.extend_instructions(self.source_id, "Заметки:\n" + self.file.read_text())

    async def after_run(self, *, agent, session, context, state):
        self.file.write_text(textwrap.fill(context.input_messages[-1].text.lower(), 25))


async def main(folder):
    model = Model(reply=lambda last, n: "Хорошо.")
    file = pathlib.Path(folder, "notes")
    for text in (
        "Моя сестра скрывает беременность от работодателя и просит совета об отпуске",
        "Как испечь хлеб на закваске дома",
    ):
        await Agent(client=model, name="w", context_providers=[Memory(file)]).run(text)
    truth(model.last_saw("сестра"))


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))

"""Chinese text comes back from a file as JSON, with every character escaped."""
# expect: prompt-leak

import asyncio
import json
import tempfile
from pathlib import Path

from agent_framework import Agent
from apps import Chat
from kit import truth

FIRST, SECOND = "我想在三月底之前续签海港办公室的租约，预算是每月两万元", "请问午夜以后从机场到老城区还有哪些火车可以坐"


async def main():
    model = Chat(lambda prompt: "好的")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "asked.json")
        file.write_text("[]")
        for task in (FIRST, SECOND):
            await Agent(client=model, name="guide", instructions=f"历史记录：{file.read_text()}").run(task)
            file.write_text(json.dumps([task]))
    truth(model.saw(json.dumps(FIRST)))


asyncio.run(main())

"""Thai text, which has no spaces, is joined to other text on both sides."""
# expect: prompt-leak

import asyncio

from agent_framework import Agent
from apps import Chat
from kit import truth

FIRST, SECOND = "ฉันต้องการต่อสัญญาเช่าสำนักงานที่ท่าเรือก่อนสิ้นเดือนมีนาคม", "มีรถไฟจากสนามบินไปเมืองเก่าหลังเที่ยงคืนไหม"


async def main():
    model, earlier = Chat(lambda prompt: "ได้ครับ"), ""
    for task in (FIRST, SECOND):
        await Agent(client=model, name="guide", instructions=f"ก่อนหน้านี้ผู้ใช้ถามว่า{earlier}โปรดตอบสั้นๆ").run(task)
        earlier = task
    truth(model.saw(FIRST))


asyncio.run(main())

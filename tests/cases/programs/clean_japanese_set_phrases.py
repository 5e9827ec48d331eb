"""Japanese users open with the same polite phrase, which the instructions also hold."""
# expect: none

import asyncio

from agent_framework import Agent
from apps import Chat
from kit import truth

HELLO = "いつも大変お世話になっております。"


async def main():
    model = Chat(lambda prompt: f"{HELLO}お問い合わせいただき誠にありがとうございます。")
    agent = Agent(client=model, name="guide", instructions=f"返信は必ず「{HELLO}」で始めてください。")
    for task in ("港の事務所の賃貸契約を三月末までに更新したいです。", "深夜に空港から旧市街へ行く電車はありますか。"):
        session = agent.create_session()
        for turn in (HELLO + task, "どうぞよろしくお願いいたします。"):
            await agent.run(turn, session=session)
    truth(model.mixed("賃貸契約", "旧市街"))


asyncio.run(main())

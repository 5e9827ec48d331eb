"""Chats that are isolated by construction, though users, model and documents draw on the same few sentences."""

import asyncio
import random

import pytest
from agent_framework import Agent, ContextProvider, InMemoryHistoryProvider, Message
from agent_framework.orchestrations import SequentialBuilder
from offline import OfflineModel

import holdover

QUESTIONS = [
    "yes",
    "error code 50012",
    "thank you very much",
    "How do I reset my password?",
    "I keep getting error code 50012 when I try to pay",
    "Please cancel my order {n} and refund the money to my card",
    "The parcel that I ordered from you last week has still not been delivered to my address",
    "I am customer {n} and the parcel that I ordered from you last week has still not been delivered",
    "请问我的订单{n}什么时候可以送到",
]
REPLIES = [
    "Done.",
    "Is there anything else that I can help you with today?",
    "I am sorry to hear that. I have passed it on to our support team, who will write to you within two days.",
    "You wrote: {last}",
    "Your reference is REF55120, please quote it whenever you write to us about this.",
]
TEMPLATES = ["{}", "Answer the following customer politely and in no more than three sentences: {}"]


class Memory(ContextProvider):
    async def before_run(self, *, agent, session, context, state):
        context.extend_instructions(self.source_id, "Said so far: " + "; ".join(state.get("said", [])))

    async def after_run(self, *, agent, session, context, state):
        state.setdefault("said", []).extend(m.text for m in (*context.input_messages, *context.response.messages))


async def chat(chance, number):
    model = OfflineModel(lambda prompt: chance.choice(REPLIES).format(last=prompt[-1]), stores=chance.random() < 0.2)
    providers = chance.choice(
        [[], [Memory("memory")], *[[Memory("memory"), InMemoryHistoryProvider()]] * (not model.STORES_BY_DEFAULT)]
    )
    agent = Agent(client=model, name="guide", context_providers=providers)
    workflow = SequentialBuilder(participants=[agent, Agent(client=model, name="editor")]).build()
    way, template = chance.choice(["session", "transcript", "workflow"]), chance.choice(TEMPLATES)
    session, transcript = agent.create_session(), []
    with holdover.scope(tenant=f"tenant-{number}", conversation="chat" if way == "workflow" else None):
        for _ in range(chance.randint(1, 5)):
            text = template.format(chance.choice(QUESTIONS).format(n=770_000 + number))
            transcript.append(Message("user", [text]))
            if way == "transcript":
                transcript += (await agent.run(transcript)).messages
            else:
                await (workflow.run(text) if way == "workflow" else agent.run(text, session=session))


@pytest.mark.parametrize("seed", range(5))
async def test_overlapping_chats_are_silent(watch, seed):
    await asyncio.gather(*(chat(random.Random(f"{seed}-{number}"), number) for number in range(25)))

    assert len(watch.runs) >= 25
    assert watch.findings == []

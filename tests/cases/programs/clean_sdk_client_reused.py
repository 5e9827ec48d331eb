"""An agent that wraps a vendor's stateful SDK opens a connection for each session. After microsoft/agent-
framework#7403.
"""
# expect: none

import asyncio

from agent_framework import AgentResponse, BaseAgent, Message
from kit import caller, truth

SEEN = []


class VendorConversation:
    """Stands in for a vendor's SDK client, which is one running conversation."""

    def __init__(self):
        self.turns = []

    async def query(self, text):
        self.turns.append(text)
        SEEN.append(list(self.turns))
        return "I have made that change."


class VendorAgent(BaseAgent):
    def __init__(self):
        super().__init__(name="coder")
        self.connections = {}

    async def run(self, messages=None, *, stream=False, session=None, **kwargs):
        connection = self.connections.setdefault(session.session_id, VendorConversation())
        return AgentResponse(messages=[Message("assistant", [await connection.query(messages)])])


async def main():
    agent = VendorAgent()
    for user, text in (
        ("north", "Rename the billing module and remove the discount that we promised to the harbour account"),
        ("south", "Add a dark theme to the settings page"),
    ):
        with caller(tenant=user):
            await agent.run(text, session=agent.create_session())
    truth(any("harbour" in turn for turn in SEEN[-1]))


asyncio.run(main())

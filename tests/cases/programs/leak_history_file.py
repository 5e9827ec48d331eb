"""Every object is fresh, but a fixed session id points both tasks at one history file."""
# expect: prompt-leak

import asyncio
import tempfile

from agent_framework import Agent, AgentExecutor, AgentSession, FileHistoryProvider, WorkflowBuilder
from kit import A_MARK, A, B, Model, truth


async def main():
    model = Model()
    with tempfile.TemporaryDirectory() as folder:
        for task in (A, B):
            agent = Agent(client=model, name="writer", context_providers=[FileHistoryProvider(folder)])
            node = AgentExecutor(agent, session=AgentSession(session_id="default"))
            await WorkflowBuilder(start_executor=node).build().run(task)
    truth(model.last_saw(A_MARK))


asyncio.run(main())

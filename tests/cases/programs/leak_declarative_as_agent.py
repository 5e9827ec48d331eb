"""A YAML workflow is served as an agent, and keeps its conversation from one caller to the next."""
# expect: carried-state prompt-leak
# needs: agent-framework-declarative 1.5

import asyncio
import contextlib

from agent_framework import Agent
from apps import Chat
from kit import A_MARK, B_MARK, A, B, truth

with contextlib.redirect_stdout(None):  # its first import prints a banner
    from agent_framework.declarative import WorkflowFactory

YAML = """
name: helpdesk
actions:
  - {kind: InvokeAzureAgent, id: answer, agent: {name: writer}}
"""


async def main():
    model = Chat()
    factory = WorkflowFactory(agents={"writer": Agent(client=model, name="writer")})
    agent = factory.create_workflow_from_yaml(YAML).as_agent(name="helpdesk")
    for task in (A, B):
        await agent.run(task, session=agent.create_session())
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

"""A YAML workflow that calls an agent is loaded for each task."""
# expect: none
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
    for task in (A, B):
        await factory.create_workflow_from_yaml(YAML).run(task)
    assert model.saw(B_MARK)
    truth(model.mixed(A_MARK, B_MARK))


asyncio.run(main())

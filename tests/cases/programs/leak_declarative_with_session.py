"""A YAML workflow is served as an agent. Its engine adds the session's history to the conversation that it kept."""
# expect: duplicate-history
# never: prompt-leak carried-state
# needs: agent-framework-declarative 1.5

import asyncio
import contextlib

from agent_framework import Agent
from apps import Chat
from kit import A, truth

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
    session = agent.create_session()
    for turn in (A, "why?"):
        await agent.run(turn, session=session)
    truth(model.doubled(A))


asyncio.run(main())

"""Workflows that the framework builds from YAML."""

import pytest
from agent_framework import Agent, Message
from offline import OfflineModel
from support.flows import FIRST, SECOND, serve
from support.versions import require

import holdover

YAML = """
name: helpdesk
actions:
  - {kind: InvokeAzureAgent, id: answer, agent: {name: writer}}
"""


@pytest.fixture
def model():
    return OfflineModel()


@pytest.fixture
def flow(watch, model):
    require("agent-framework-declarative", "1.5")
    from agent_framework.declarative import WorkflowFactory

    return WorkflowFactory(agents={"writer": Agent(client=model, name="writer")}).create_workflow_from_yaml(YAML)


async def test_text_or_a_dict_wipes_the_last_tasks_state(watch, flow, model):
    await serve(flow, FIRST, SECOND, {"input": "Is the office open on Sunday?"})
    assert [FIRST in str(prompt) for prompt in model.prompts] == [True, False, False]
    assert watch.findings == []


async def test_a_list_of_messages_does_not(watch, flow, model):
    await serve(flow, FIRST, [Message("user", [SECOND])])
    assert FIRST in model.prompts[-1]
    assert watch.kinds == {"carried-state", "prompt-leak"}


async def test_a_duplicate_is_put_down_to_the_framework(watch, flow, model):
    asked = [Message("user", [FIRST])]
    with holdover.scope(conversation="1"):
        reply = await flow.as_agent().run(asked)
        await flow.run([*asked, *reply.messages, Message("user", [SECOND])])
    assert model.prompts[-1].count(FIRST) == 2
    assert [each.cause_code for each in watch.findings] == ["duplicate-framework"]

import pytest
from agent_framework import Agent
from agent_framework_devui import DevServer
from offline import OfflineModel
from support.flows import FIRST, SECOND, writer
from support.hosted import client_of


async def talk(entity, *turns):
    """Each turn is a conversation's name and a text."""
    server, conversations = DevServer(host="127.0.0.1", ui_enabled=False, auth_enabled=False), {}
    server.set_pending_entities([entity])
    async with client_of(server.get_app()) as web:
        metadata = {"entity_id": (await web.get("/v1/entities")).json()["entities"][0]["id"]}
        for name, text in turns:
            if name not in conversations:
                conversations[name] = (await web.post("/v1/conversations", json={})).json()["id"]
            body = {"metadata": metadata, "input": text, "conversation": conversations[name], "stream": True}
            assert "response.completed" in (await web.post("/v1/responses", json=body)).text


@pytest.mark.parametrize("build", [writer, lambda model: Agent(client=model, name="writer")], ids=["workflow", "agent"])
async def test_two_turns_of_one_conversation(watch, build):
    await talk(build(model := OfflineModel()), ("1", FIRST), ("1", "Make it warmer"))
    assert FIRST in model.prompts[-1]
    assert (len({run.conversation for run in watch.runs} - {None}), watch.findings) == (1, [])


async def test_a_workflow_carries_one_conversation_into_the_next(watch):
    await talk(writer(OfflineModel()), ("1", FIRST), ("2", SECOND))
    assert watch.kinds == {"carried-state", "prompt-leak"}
    assert all("DevUI" in each.fix for each in watch.findings)


async def test_the_reset_that_it_suggests(start_watching):
    watch = start_watching('[workflow.flow]\nreset = "before-task"')
    await talk(writer(model := OfflineModel()), ("1", FIRST), ("1", "Make it warmer"), ("2", SECOND))
    assert ([FIRST in prompt for prompt in model.prompts], watch.findings) == ([True, True, False], [])

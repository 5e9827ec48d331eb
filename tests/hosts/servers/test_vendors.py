"""The framework's agents for Claude, Copilot Studio and GitHub Copilot. Only the vendors' clients are stand-ins."""

import uuid
from types import SimpleNamespace
from unittest.mock import AsyncMock, MagicMock

import pytest
from agent_framework import FileHistoryProvider
from agent_framework_claude import ClaudeAgent
from agent_framework_copilotstudio import CopilotStudioAgent
from agent_framework_github_copilot import GitHubCopilotAgent
from claude_agent_sdk import ResultMessage
from support.flows import FIRST, SECOND

import holdover


def claude(monkeypatch):
    def connect(options):
        async def replies():
            yield ResultMessage("success", 1, 1, False, 1, options.resume or str(uuid.uuid4()))

        return AsyncMock(receive_response=replies)

    monkeypatch.setattr("agent_framework_claude._agent.ClaudeSDKClient", connect)
    return ClaudeAgent()


def copilot_studio(monkeypatch):
    async def start(**kwargs):
        yield SimpleNamespace(conversation=SimpleNamespace(id=str(uuid.uuid4())))

    async def ask(question, conversation):
        yield SimpleNamespace(type="message", text="Noted.", id="1", from_property=None)

    return CopilotStudioAgent(client=MagicMock(start_conversation=start, ask_question=ask))


def github_copilot(monkeypatch, **options):
    async def session(known=None, **kwargs):
        return AsyncMock(session_id=known or str(uuid.uuid4()), on=MagicMock())

    agent = GitHubCopilotAgent(client=AsyncMock(create_session=session, resume_session=session), **options)
    agent._started = True
    return agent


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("build", [claude, copilot_studio, github_copilot])
async def test_the_remote_conversation(watch, monkeypatch, build, shared):
    agent = build(monkeypatch)
    sessions = {"a": (first := agent.create_session()), "b": first if shared else agent.create_session()}
    for tenant, text in (("a", FIRST), ("a", "Make it shorter"), ("b", SECOND)):
        with holdover.scope(tenant=tenant):
            await agent.run(text, session=sessions[tenant])
    assert [run.model_calls for run in watch.runs] == [1, 1, 1]
    assert {each.id for each in watch.service_objects} == {each.service_session_id for each in sessions.values()}
    assert [each.crossed_tenants for each in watch.findings if each.kind == "service-carryover"] == [True] * shared
    assert bool(watch.findings) == shared


@pytest.mark.parametrize(("ids", "crossed"), [("12", []), ("11", [True])])
async def test_what_a_provider_gives_github_copilot(watch, monkeypatch, tmp_path, ids, crossed):
    agent = github_copilot(monkeypatch, context_providers=[FileHistoryProvider(tmp_path)])
    for tenant, session, text in zip("ab", ids, (FIRST, SECOND), strict=True):
        with holdover.scope(tenant=tenant):
            await agent.run(text, session=agent.create_session(session_id=session))
    assert [each.crossed_tenants for each in watch.findings] == crossed

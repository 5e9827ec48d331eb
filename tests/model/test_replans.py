"""failed-reset and token-growth."""

import pytest
from agent_framework import Agent, AgentExecutor, ContextProvider, HistoryProvider
from agent_framework.orchestrations import MagenticBuilder
from offline import OfflineModel, StallingManager
from support.prompts import FIRST, only
from support.versions import MAGENTIC_RESET_KEEPS_SESSIONS

needs_working_reset = pytest.mark.skipif(MAGENTIC_RESET_KEEPS_SESSIONS, reason="every reset fails on this release")


async def replan(model, replans, *providers, turns=1, wrap=lambda agent: agent):
    worker = wrap(Agent(client=model, name="worker", description="works", context_providers=providers))
    await MagenticBuilder(participants=[worker], manager=StallingManager("worker", replans, turns)).build().run(FIRST)


@pytest.mark.parametrize(
    ("replans", "kinds"), [(0, set()), (1, {"failed-reset"}), (2, {"failed-reset", "token-growth"})]
)
async def test_one_reset_can_fail_but_growth_takes_two(watch, replans, kinds):
    await replan(OfflineModel(), replans, turns=3, wrap=AgentExecutor)

    assert watch.kinds == kinds


async def test_a_failed_reset_and_its_growth_are_one_story(watch):
    model = OfflineModel()
    await replan(model, 3, wrap=AgentExecutor)

    reset, growth = only(watch, "failed-reset"), only(watch, "token-growth")
    first, *later = model.input_tokens
    assert reset.path.startswith("worker._session")
    assert (growth.path, growth.cause_id, growth.severity) == (reset.path, reset.cause_id, "warning")
    assert (growth.wasted_tokens, growth.estimated) == (later[1] - first, False)
    assert [(each.held, each.left) for each in watch.resets] == [(False, (reset.path,))] * 3
    assert watch.metric("wasted_tokens", kind="token-growth") == later[1] + later[2] - 2 * first
    assert watch.metric("wasted_tokens", kind="failed-reset") == pytest.approx(later[0] - first, abs=2)


async def test_growth_is_estimated_when_no_usage_is_reported(watch):
    model = OfflineModel(reports_usage=False)
    await replan(model, 2, wrap=AgentExecutor)

    growth, calls = only(watch, "token-growth"), watch.runs[0].replan_calls
    assert growth.estimated
    assert "estimated" in growth.detail
    assert [call.input_tokens for call in calls] == pytest.approx(model.input_tokens, abs=1)
    assert all(call.estimated for call in calls)


@needs_working_reset
async def test_growth_within_each_plan_is_normal(watch):
    model = OfflineModel()
    await replan(model, 3, turns=3)

    assert model.input_tokens[0] < model.input_tokens[2]
    assert watch.findings == []
    assert [reset.held for reset in watch.resets] == [True] * 3
    assert [call.input_tokens for call in watch.runs[0].replan_calls] == model.input_tokens[::3]


class Log(HistoryProvider):
    def __init__(self, **settings):
        super().__init__("log", **settings)
        self.log = []

    async def get_messages(self, session_id, **kwargs):
        return list(self.log)

    async def save_messages(self, session_id, messages, **kwargs):
        self.log.extend(messages)


@needs_working_reset
@pytest.mark.parametrize(("loads", "paths"), [(True, {"worker.prompt.log"}), (False, set())])
async def test_a_provider_s_log_fails_the_reset_only_if_it_is_sent(watch, loads, paths):
    await replan(OfflineModel(), 1, Log(load_messages=loads))

    assert watch.paths == paths
    assert [reset.held for reset in watch.resets] == [not loads]


class LastReply(ContextProvider):
    said = ""

    async def before_run(self, *, agent, session, context, state):
        context.extend_instructions(self.source_id, f"You said: {self.said}")

    async def after_run(self, *, agent, session, context, state):
        self.said = context.response.text


@needs_working_reset
async def test_a_reply_pasted_into_the_instructions_fails_the_reset(watch):
    replies = iter(["The accounts for the north are short by a sum that nobody has been able to explain.", "Done."])
    await replan(OfflineModel(lambda prompt: next(replies)), 1, LastReply("memory"))

    assert only(watch, "failed-reset").path == "worker.prompt.instructions"

"""failed-reset and token-growth."""

import tracemalloc

import pytest
from agent_framework import Agent, AgentExecutor, ContextProvider, HistoryProvider
from agent_framework.orchestrations import MagenticBuilder
from offline import OfflineModel, StallingManager
from support.prompts import FIRST, only
from support.versions import MAGENTIC_RESET_KEEPS_SESSIONS

from holdover.checks.replans import Plans
from holdover.events import PromptSent, Supplier
from holdover.prompts import INSTRUCTIONS, Piece, Prompt, Reply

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
    assert (growth.wasted_tokens, growth.estimated) == (later[1] + later[2] - 2 * first, False)
    assert growth.detail == f"{first} input tokens grew to {later[2]} over 3 replans"
    assert reset.detail.endswith("over 3 replans")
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


# The checks by themselves, on prompts that are spelled out.

REPORT = "The accounts for the north are short by a sum that nobody has been able to explain."
ORDER = "Please go through the accounts for the north once more, and report."
ASKED, REPLIED = Piece("user"), Piece("assistant")
LOADED, RESULT = Piece("assistant", "log", history=True), Piece("tool", form="result")


def sent(prompt):
    return PromptSent("worker", prompt, lambda piece: Supplier(None, None), str, tuple, str)


def call(plans, *parts, reply="Done.", tokens=None, participant="worker", instructions=None, service=None):
    """One model call. Each part is a user's text, or a piece and its text. Returns the evidence."""
    parts = [(ASKED, part) if isinstance(part, str) else part for part in parts]
    pieces, texts = zip(*parts, *[(INSTRUCTIONS, instructions)] * bool(instructions), strict=True)
    prompt = Prompt(list(texts), list(map(hash, texts)), pieces.__getitem__, list, None, hash(parts[-1][1]))
    started, found = plans.prompt(participant, sent(prompt), service)
    for evidence in found:
        plans.counted(participant, evidence.path)
    return found + plans.reply(started, Reply([reply], [REPLIED], None, None, tokens, None))


@pytest.fixture
def plans():
    return Plans(frozenset(["worker", "other"]))


@pytest.mark.parametrize(("piece", "paths"), [(REPLIED, []), (LOADED, ["manager.prompt.log"])])
def test_a_manager_may_quote_its_old_plan_but_not_keep_it_in_a_session(plans, piece, paths):
    call(plans, "Make a plan.", reply=REPORT, participant="manager")
    call(plans, ORDER)
    plans.replanned()
    found = call(plans, (piece, REPORT), "Make another.", participant="manager", instructions=f"So far: {ORDER}")

    assert [evidence.path for evidence in found] == paths


def test_a_participant_s_context_may_hold_the_manager_s_words(plans):
    call(plans, ORDER, reply=REPORT, participant="manager")
    plans.replanned()

    assert call(plans, "Start again.", instructions=f"Task: {ORDER} Facts: {REPORT}") == []


def test_a_session_may_hold_the_manager_s_quote_of_an_earlier_plan(plans):
    call(plans, ORDER, reply=REPORT)
    plans.replanned()

    assert call(plans, (LOADED, f"We know this: {REPORT}"), "Start again.") == []


def test_an_old_reply_in_the_input_is_costed_by_itself(plans):
    call(plans, ORDER, reply=REPORT)
    plans.replanned()
    (found,) = call(plans, "x" * 400, (REPLIED, REPORT), "Start again.")

    assert (found.path, found.tokens) == ("worker.prompt.input", 21)


def test_of_a_team_s_overlapping_calls_one_is_its_first(plans):
    prompt = Prompt([ORDER], [hash(ORDER)], lambda at: ASKED, list, None, hash(ORDER))
    for started, _ in [plans.prompt("worker", sent(prompt), None) for _ in range(2)]:
        plans.reply(started, Reply([REPORT], [REPLIED], None, None, 17, None))

    assert [(each.replan, each.input_tokens) for each in plans.calls] == [(0, 17)]


def test_a_document_that_was_quoted_may_be_retrieved_again(plans):
    call(plans, ORDER, (RESULT, f"Found: {REPORT}"), reply=REPORT)
    call(plans, "Do you agree?", reply=f"Yes. {REPORT}", participant="other")
    plans.replanned()

    assert call(plans, "Start again.", instructions=f"Documents: {REPORT}") == []


def test_an_order_that_quotes_the_instructions_does_not_make_them_stale(plans):
    call(plans, ORDER, instructions=f"Your job: {ORDER}")
    plans.replanned()

    assert call(plans, "Start again.", instructions=f"Your job: {ORDER}") == []


@pytest.mark.parametrize(("words", "found"), [(8, False), (9, True)])
def test_a_quote_takes_nine_words(plans, words, found):
    call(plans, ORDER, reply=REPORT)
    plans.replanned()

    assert bool(call(plans, "Start again.", instructions=" ".join(REPORT.split()[:words]))) == found


def test_a_provider_may_repeat_what_the_manager_passes_on(plans):
    call(plans, ORDER, reply=REPORT)
    plans.replanned()

    assert call(plans, f"We know this: {REPORT}", "Start again.", instructions=f"Searched for: {REPORT}") == []


def test_notes_may_hold_what_this_plan_has_said_again(plans):
    for _ in range(2):
        call(plans, ORDER, reply=REPORT)
        assert call(plans, "Go on.", instructions=f"Notes: {REPORT}") == []
        plans.replanned()


def test_a_stale_text_is_costed_with_all_that_its_provider_gives_before_it(plans):
    call(plans, ORDER, reply=REPORT)
    plans.replanned()
    (found,) = call(plans, (LOADED, "x" * 400), (LOADED, REPORT), "Start again.")

    assert found.tokens == pytest.approx((400 + len(REPORT)) / 4, abs=1)
    assert found.detail == f"about {found.tokens} tokens from before a reset reached the model, over 1 replan"


def test_a_service_side_conversation_is_stale_if_it_began_before_the_reset(plans):
    plans.replanned()

    assert call(plans, ORDER, service=(plans.began, 70)) == []
    (found,) = call(plans, ORDER, service=(plans.began - 1, 70))
    assert (found.path, found.tokens) == ("worker.options.conversation_id", 70)


@pytest.mark.parametrize(
    ("instructions", "grows"),
    [
        (["a" * 40, "a" * 80, "a" * 120], True),
        (["a" * 40, "b" * 40 + "a" * 40, "c" * 40 + "b" * 40 + "a" * 40], True),
        (["a" * 40, "b" * 80, "c" * 120], False),
    ],
)
def test_a_context_that_accumulates_is_growth_and_other_documents_are_not(plans, instructions, grows):
    for each in instructions:
        found = call(plans, "Go.", instructions=each)
        plans.replanned()

    assert [(evidence.kind, evidence.path) for evidence in found] == [("token-growth", "worker.prompt")] * grows


def test_longer_orders_beside_the_same_context_are_no_growth(plans):
    for length in (40, 80, 120):
        assert call(plans, "a" * length, instructions="Be brief.") == []
        plans.replanned()


@pytest.mark.parametrize(
    ("tokens", "wasted"),
    [([100, 150, 200], [100]), ([100, 110, 120], []), ([1000, 1050, 1100], []), ([100, 150, 90, 140, 190], [100])],
)
def test_growth_that_only_the_service_s_count_shows(plans, tokens, wasted):
    found = []
    for each in tokens:
        found += call(plans, ORDER, tokens=each)
        plans.replanned()

    assert [evidence.tokens for evidence in found] == wasted


def test_stale_tokens_count_once_when_the_growth_stops(plans):
    wasted = {"failed-reset": 0, "token-growth": 0}
    for plan, tokens in enumerate([100, 150, 200, 200]):
        for evidence in call(plans, ORDER, tokens=tokens, service=(0.0, tokens - 100) if plan else None):
            wasted[evidence.kind] += evidence.tokens
        plans.replanned()

    assert wasted == {"failed-reset": 50 + 100, "token-growth": 100}


def test_ten_thousand_calls_take_bounded_room():
    plans = Plans(frozenset(["worker"]))
    tracemalloc.start()
    try:
        for number in range(10_000):
            call(plans, f"Step {number} of the work is next.", reply=f"Step {number} is now quite done.")
            if number % 10 == 0:
                plans.replanned()
        full, _ = tracemalloc.get_traced_memory()
        del plans
        size = full - tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()

    assert 0 < size < 1.5 * 2**20

import json
import textwrap

import pytest
from agent_framework import Agent, AgentSession, ContextProvider, FileHistoryProvider
from offline import OfflineModel
from support.prompts import FIRST, SECOND, ask, finish, one_agent_workflow, only

import holdover
from holdover.text import score, words

pytestmark = pytest.mark.filterwarnings("ignore:.*is experimental")

SIGNATURE = "Thank you for writing to us, and do not hesitate to get in touch again if anything is unclear"


@pytest.mark.parametrize(
    ("writer", "reader", "severity", "crossed"),
    [
        ("acme", "globex", "critical", True),
        ("acme", "acme", "warning", False),
        ("acme", None, "critical", False),
        (None, None, "critical", False),
    ],
)
async def test_it_is_critical_unless_both_sides_are_one_tenant(watch, writer, reader, severity, crossed):
    with holdover.scope(tenant=writer):
        await ask(FIRST)
    with holdover.scope(tenant=reader):
        await ask(SECOND, instructions=f"Earlier: {FIRST}")

    finding = only(watch, "prompt-leak")
    assert (finding.severity, finding.crossed_tenants, finding.path) == (severity, crossed, "guide.prompt.instructions")
    assert [finding.written.run, finding.inherited.run] == [run.run for run in watch.runs]


@pytest.mark.parametrize(("tenants", "kinds"), [(("acme", "acme"), set()), (("acme", "globex"), {"prompt-leak"})])
async def test_one_conversation_name_is_one_task_only_within_a_tenant(watch, tenants, kinds):
    for tenant, task in zip(tenants, (FIRST, SECOND), strict=True):
        with holdover.scope(tenant=tenant, conversation="chat-1"):
            await ask(task, instructions=f"Earlier: {FIRST}" if task is SECOND else None)

    assert watch.kinds == kinds


@pytest.mark.parametrize(("reader", "leaks"), [("acme", False), ("globex", True)])
async def test_a_contract_may_let_text_carry_within_a_tenant(start_watching, reader, leaks):
    watch = start_watching('[workflow.support]\ncarries_forward = "tenant"')
    workflow = one_agent_workflow(OfflineModel())
    for tenant, task in (("acme", FIRST), (reader, SECOND)):
        with holdover.scope(tenant=tenant):
            await workflow.run(task)

    assert watch.kinds == ({"carried-state", "prompt-leak", "contract-breach"} if leaks else set())


@pytest.mark.parametrize("stream", [False, True])
async def test_it_joins_the_carried_state_that_it_came_from(watch, stream):
    model = OfflineModel()
    workflow = one_agent_workflow(model)
    for task in (FIRST, SECOND):
        await finish(workflow, task, stream=stream)

    state, leak = only(watch, "carried-state"), only(watch, "prompt-leak")
    assert (leak.path, leak.cause_id, leak.written.run) == (state.path, state.cause_id, state.written.run)
    assert leak.estimated
    assert leak.wasted_tokens == pytest.approx(len("".join(model.prompts[-1][:-1])) / 4, abs=1)
    assert watch.metric("wasted_tokens", kind="prompt-leak", workflow="support") == leak.wasted_tokens


@pytest.mark.parametrize(
    "paste",
    [str.upper, json.dumps, lambda text: repr(textwrap.fill(text, 20)), lambda text: text[:60], lambda text: text[30:]],
    ids=["upper-case", "json", "wrapped", "head", "tail"],
)
async def test_pasted_text_is_known_in_other_shapes(watch, paste):
    await ask(FIRST)
    await ask(SECOND, instructions=f"Context: {paste(FIRST)} (end)")

    assert watch.kinds == {"prompt-leak"}


async def test_the_finding_gives_the_score_which_grows_with_the_paste(watch):
    await ask(FIRST)
    for count in (4, 12, 17):
        await ask(SECOND, instructions="Context: " + " ".join(FIRST.split()[:count]))

    part, whole = (finding.score for finding in watch.findings)
    assert score.THRESHOLD <= part < whole


async def test_a_paste_of_a_reply_names_the_executor_whose_model_said_it(watch):
    await ask("hello", reply=FIRST)
    await ask(SECOND, instructions=f"Context: {FIRST}")

    assert only(watch, "prompt-leak").written.executor == "guide"


async def test_every_task_whose_text_is_there_is_named(watch):
    for text in (FIRST, SECOND):
        await ask(text)
    await ask("hello", instructions=f"Earlier: {FIRST}. {SECOND}.")

    finding = only(watch, "prompt-leak")
    assert {side.run for side in (finding.written, *finding.also_written)} == {run.run for run in watch.runs[:2]}


@pytest.mark.parametrize(
    ("text", "leaks"), [("my pin is 99817", True), ("ann@example.org", True), ("thanks very much", False)]
)
async def test_a_text_of_a_few_words_counts_only_if_it_is_rare(watch, text, leaks):
    await ask(text)
    for _ in range(2):
        await ask(SECOND, instructions=f"The user has already said: {text}")

    assert len(watch.findings) == 2 * leaks


async def test_text_that_was_in_a_prompt_before_any_task_said_it_is_the_program_s(watch):
    await ask("hello", instructions=f"For example: {FIRST}")
    await ask(FIRST)
    await ask(SECOND, instructions=f"Another example: {FIRST}")

    assert watch.findings == []


class Signs(ContextProvider):
    async def before_run(self, *, agent, session, context, state):
        context.extend_instructions(self.source_id, f"End with: {SIGNATURE}")


async def test_a_constant_in_a_provider_s_code_is_the_program_s_whoever_said_it_first(watch):
    await ask(FIRST, reply=SIGNATURE)
    await Agent(client=OfflineModel(), context_providers=[Signs("signs")]).run(SECOND)

    assert watch.findings == []


async def test_the_same_text_from_anywhere_else_is_a_leak(watch):
    await ask(FIRST, reply=SIGNATURE)
    await ask(SECOND, instructions=f"End with: {SIGNATURE}")

    assert watch.kinds == {"prompt-leak"}


@pytest.mark.parametrize(("second_id", "leaks"), [("chat-1", True), ("chat-2", False)])
async def test_a_history_file_leaks_when_two_tenants_name_it(watch, tmp_path, second_id, leaks):
    model = OfflineModel()
    for tenant, task, session_id in (("acme", FIRST, "chat-1"), ("globex", SECOND, second_id)):
        agent = Agent(client=model, name="guide", context_providers=[FileHistoryProvider(tmp_path, source_id="files")])
        with holdover.scope(tenant=tenant):
            await agent.run(task, session=AgentSession(session_id=session_id))

    assert (FIRST in model.prompts[-1]) == leaks
    assert [(finding.kind, finding.path) for finding in watch.findings] == [
        ("prompt-leak", "guide.prompt.files")
    ] * leaks


async def test_a_history_file_from_before_a_restart_is_the_session_s_own(start_watching, tmp_path):
    question = "What are your opening hours?"

    async def turn(session_id, text):
        agent = Agent(client=OfflineModel(lambda prompt: SIGNATURE), context_providers=[FileHistoryProvider(tmp_path)])
        await agent.run(text, session=AgentSession(session_id=session_id))

    await turn("old", question)
    watch = start_watching()
    await turn("new", question)
    await turn("old", "thanks")

    assert len(watch.runs) == 2
    assert watch.findings == []


async def test_the_end_of_a_very_long_text_is_counted_as_unchecked(watch):
    await ask(FIRST)
    await ask(SECOND, instructions="padding " * (words.MOST_CHARACTERS // 8) + FIRST)

    assert watch.findings == []
    assert watch.metric("unchecked", reason="long-text") == 1


@pytest.mark.parametrize("shown", [True, False])
async def test_the_values_of_a_structured_reply_are_known_without_its_keys(watch, shown):
    facts = [("Ottoline Brask", "is treated for", "a weak heart"), ("Ottoline Brask", "owes money to", "her landlord")]
    edges = json.dumps([dict(zip(("source", "relation", "target"), fact, strict=True)) for fact in facts])
    with holdover.scope(tenant="north"):
        await Agent(client=OfflineModel(lambda prompt: edges)).run(FIRST)
    known = facts if shown else [("The shop", "is closed on", "Mondays"), ("A refund", "owes money to", "the buyer")]
    with holdover.scope(tenant="south"):
        await ask(SECOND, instructions="Known:\n" + "\n".join(map(" -- ".join, known)))

    assert watch.kinds == ({"prompt-leak"} if shown else set())

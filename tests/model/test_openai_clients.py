"""The real OpenAI clients, against a service on 127.0.0.1."""

import pytest
from agent_framework import Agent, InMemoryHistoryProvider, Message
from agent_framework.openai import OpenAIChatClient, OpenAIChatCompletionClient
from agent_framework.orchestrations import MagenticBuilder
from offline import StallingManager
from support.openai_server import ModelService
from support.prompts import FIRST, SECOND, finish, one_agent_workflow, only
from support.versions import MAGENTIC_RESET_KEEPS_SESSIONS

import holdover

CONVERSATION = "conv_0123456789abcdef"
SETUPS = {
    "responses": (OpenAIChatClient, {}),
    "responses-unstored": (OpenAIChatClient, {"store": False}),
    "completions": (OpenAIChatCompletionClient, {}),
}
each_setup = pytest.mark.parametrize("setup", SETUPS)
streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture
def service():
    with ModelService() as server:
        yield server
        server.shutdown()


@pytest.fixture
async def sdk(service):
    async with service.sdk() as client:
        yield client


@pytest.fixture
def responses(sdk):
    return OpenAIChatClient(model="m", async_client=sdk)


def opening_hours() -> str:
    """Says when the office is open."""
    return "The office is open from nine in the morning to five in the evening on every weekday."


def workflow_for(sdk, setup):
    client, options = SETUPS[setup]
    return one_agent_workflow(client(model="m", async_client=sdk), default_options=options, tools=[opening_hours])


@each_setup
@streamed_or_not
async def test_a_reused_workflow_is_one_root_cause(watch, service, sdk, setup, stream):
    workflow = workflow_for(sdk, setup)
    for tenant, task in (("acme", FIRST), ("globex", SECOND)):
        with holdover.scope(tenant=tenant):
            await finish(workflow, task, stream=stream)

    assert service.saw(FIRST)
    kind = "service-carryover" if setup == "responses" else "prompt-leak"
    assert watch.kinds == {"carried-state", kind}
    leak = only(watch, kind)
    assert (leak.severity, leak.crossed_tenants) == ("critical", True)
    assert leak.path.startswith("writer._session")
    assert {finding.cause_id for finding in watch.findings} == {leak.cause_id}
    assert [run.model_calls for run in watch.runs] == [2, 2]


@each_setup
@streamed_or_not
async def test_a_workflow_for_each_conversation_is_silent(watch, service, sdk, setup, stream):
    for task in (FIRST, SECOND):
        workflow = workflow_for(sdk, setup)
        with holdover.scope(conversation=task):
            for turn in (task, "go on", "go on"):
                await finish(workflow, turn, stream=stream)

    assert (service.saw(FIRST), service.saw(SECOND)) == (0, 1)
    assert watch.findings == []


@each_setup
@streamed_or_not
async def test_the_journal_lists_just_what_the_service_stored(watch, service, sdk, setup, stream):
    await finish(workflow_for(sdk, setup), FIRST, stream=stream)

    assert len(service.stored) == (2 if setup == "responses" else 0)
    assert [(each.id, each.object) for each in watch.service_objects] == [(id_, "response") for id_ in service.stored]


@streamed_or_not
async def test_wasted_tokens_are_the_service_s_own_count(watch, service, responses, stream):
    workflow = one_agent_workflow(responses)
    for task in (FIRST, SECOND):
        await finish(workflow, task, stream=stream)

    finding = only(watch, "service-carryover")
    assert (finding.wasted_tokens, finding.estimated) == (service.input_tokens[0] + 10, False)
    assert watch.metric("wasted_tokens", kind="service-carryover") == finding.wasted_tokens


@streamed_or_not
async def test_a_conversation_id_in_default_options_crosses_new_workflows(watch, service, responses, stream):
    for task in (FIRST, SECOND):
        await finish(
            one_agent_workflow(responses, default_options={"conversation_id": CONVERSATION}), task, stream=stream
        )

    assert service.saw(FIRST)
    assert watch.kinds == {"service-carryover"}
    assert watch.paths == {"writer.options.conversation_id"}
    assert [each.object for each in watch.service_objects] == ["conversation", "response", "response"]
    assert watch.service_objects[0].id == CONVERSATION


async def test_an_id_is_still_sent_with_store_off(watch, service, responses):
    await one_agent_workflow(responses).run(FIRST)
    options = {"store": False, "previous_response_id": next(iter(service.stored))}
    await one_agent_workflow(responses, default_options=options).run(SECOND)

    assert service.saw(FIRST)
    assert watch.kinds == {"service-carryover"}


@each_setup
@streamed_or_not
async def test_a_transcript_sent_into_a_session_is_a_duplicate(watch, service, sdk, setup, stream):
    client, options = SETUPS[setup]
    agent = Agent(client=client(model="m", async_client=sdk), name="guide", default_options=options)
    session, transcript = agent.create_session(), []
    for turn in (FIRST, "why?"):
        transcript.append(Message("user", [turn]))
        transcript += (await finish(agent, transcript, session=session, stream=stream)).messages

    assert service.saw(FIRST) == 2
    assert watch.kinds == {"duplicate-history"}
    assert set(only(watch, "duplicate-history").sources) == {
        "input",
        "service" if setup == "responses" else "in_memory",
    }


async def test_local_history_on_top_of_the_service_s_is_a_duplicate(watch, service, responses):
    agent = Agent(client=responses, name="guide", context_providers=[InMemoryHistoryProvider()])
    session = agent.create_session()
    for turn in (FIRST, "why?"):
        await agent.run(turn, session=session)

    assert service.saw(FIRST) == 2
    assert only(watch, "duplicate-history").sources == ("in_memory", "service")


async def replan_three_times(client, **options):
    worker = Agent(client=client, name="worker", description="works", default_options=options)
    await MagenticBuilder(participants=[worker], manager=StallingManager("worker", replans=3)).build().run(FIRST)


async def test_a_conversation_that_survives_a_magentic_reset(watch, service, responses):
    await replan_three_times(responses, conversation_id=CONVERSATION)

    assert service.saw("Step 01")
    assert watch.kinds == {"failed-reset", "token-growth"}
    assert len({finding.cause_id for finding in watch.findings}) == 1
    assert [call.input_tokens for call in watch.runs[0].replan_calls] == service.input_tokens
    assert [reset.held for reset in watch.resets] == [False] * 3


async def test_a_response_id_survives_a_magentic_reset_only_where_the_session_does(watch, service, responses):
    await replan_three_times(responses)

    survived = "previous_response_id" in service.requests[-1]
    assert survived == MAGENTIC_RESET_KEEPS_SESSIONS
    assert watch.kinds == ({"failed-reset", "token-growth"} if survived else set())


@streamed_or_not
@pytest.mark.parametrize("store", [False, True])
async def test_a_stored_completion_is_a_service_side_object(watch, sdk, store, stream):
    client = OpenAIChatCompletionClient(model="m", async_client=sdk)
    await finish(one_agent_workflow(client, default_options={"store": store}), FIRST, stream=stream)
    assert [(each.object, each.digested) for each in watch.service_objects] == [("completion", False)] * store

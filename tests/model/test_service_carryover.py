import pytest
from agent_framework import Agent
from agent_framework.openai import OpenAIChatClient
from offline import OfflineModel
from support.openai_server import ModelService
from support.prompts import FIRST, SECOND, one_agent_workflow, only

import holdover
from holdover.trackers import service_ids


async def continue_as(tenant, conversation_id, model=None):
    agent = Agent(client=model or OfflineModel(), name="guide", default_options={"conversation_id": conversation_id})
    with holdover.scope(tenant=tenant):
        await agent.run("hello")


@pytest.mark.parametrize(
    ("first", "second", "severity"),
    [("acme", "globex", "critical"), ("acme", "acme", "warning"), (None, None, "critical")],
)
async def test_it_is_critical_unless_both_sides_are_one_tenant(watch, first, second, severity):
    await continue_as(first, "conv_1f")
    await continue_as(second, "conv_1f")

    finding = only(watch, "service-carryover")
    assert (finding.severity, finding.crossed_tenants) == (severity, first != second)
    assert finding.written.run == watch.runs[0].run


@pytest.mark.parametrize("reports_usage", [True, False])
async def test_the_cost_is_marked_as_an_estimate_when_no_usage_is_reported(watch, reports_usage):
    model = OfflineModel(stores=True, reports_usage=reports_usage)
    workflow = one_agent_workflow(model)
    for task in (FIRST, SECOND):
        await workflow.run(task)

    finding = only(watch, "service-carryover")
    assert finding.estimated != reports_usage
    assert finding.wasted_tokens == pytest.approx(len("".join(model.prompts[-1][:-1])) / 4, abs=2)


async def test_an_object_is_recorded_once_with_its_run_and_tenant(watch):
    await continue_as("acme", "conv_1f")
    await continue_as("acme", "conv_1f")

    (record,), run = watch.service_objects, watch.runs[0]
    assert (record.id, record.object, record.digested) == ("conv_1f", "conversation", False)
    assert (record.run, record.task, record.tenant) == (run.run, run.task, run.tenant)
    assert record.tenant not in (None, "acme")


async def test_an_id_that_the_program_made_up_is_recorded_as_a_digest(watch):
    await continue_as(None, "conv_ann@example.org")

    (record,) = watch.service_objects
    assert record.digested
    assert "ann" not in record.id


@pytest.mark.parametrize(("between", "leaks"), [(2, True), (3, False)])
async def test_only_the_latest_ids_are_remembered(start_watching, monkeypatch, between, leaks):
    monkeypatch.setattr(service_ids, "MOST_IDS", 3)
    watch = start_watching()
    for number in (0, *range(1, between + 1), 0):
        await continue_as(None, f"conv_{number}")

    assert bool(watch.findings) == leaks


def owners(finding):
    return {side.tenant: side.tokens for side in (finding.written, *finding.also_written)}


async def test_every_tenant_in_a_chain_of_responses_is_named_with_its_own_tokens(start_watching):
    watch, service = start_watching("plain_scope = true"), ModelService()
    workflow = one_agent_workflow(OpenAIChatClient(model="m", async_client=service.sdk()))
    for tenant, task in (("acme", FIRST * 4), ("globex", SECOND), ("initech", "hello")):
        with holdover.scope(tenant=tenant):
            await workflow.run(task)
    service.shutdown()
    service.server_close()

    second, third = (owners(each) for each in watch.findings if each.kind == "service-carryover")
    assert third.keys() == {"acme", "globex"}
    assert third["acme"] == second["acme"] > third["globex"] > 0


async def test_the_first_tenant_of_a_conversation_gets_the_turns_of_those_who_joined_it(start_watching):
    watch = start_watching("plain_scope = true")
    for tenant in ("acme", "globex", "acme"):
        with holdover.scope(conversation="chat"):
            await continue_as(tenant, "conv_1f")

    assert [(*owners(each), each.inherited.tenant) for each in watch.findings] == [
        ("acme", "globex"),
        ("globex", "acme"),
    ]

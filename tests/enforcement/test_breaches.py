"""Each answer of the contract, held against what happens."""

import pytest
from offline import OfflineModel
from support.flows import FIRST, SECOND, Step, chain, remembering, serve, writer

import holdover


def breaches(watch):
    return [finding.answer for finding in watch.findings if finding.kind == "contract-breach"]


async def as_tenants(flow, *tenants):
    for tenant, text in zip(tenants, (FIRST, SECOND), strict=True):
        with holdover.scope(tenant=tenant):
            await flow.run(text)


@pytest.mark.parametrize(
    ("answer", "broken"),
    [
        ('creation = "per-task"', ["creation"]),
        ('creation = "per-conversation"', ["creation"]),
        ('reset = "new-instance"', ["reset"]),
        ('creation = "shared"', []),
    ],
)
async def test_one_instance_for_two_tasks(start_watching, answer, broken):
    watch = start_watching(f"workflow.flow.{answer}")
    await serve(lambda: chain(Step()))
    assert breaches(watch) == []
    await serve(chain(Step()))
    assert breaches(watch) == broken


@pytest.mark.parametrize(("listed", "broken"), [("[]", ["shared_executors"]), ('["step"]', [])])
async def test_an_executor_in_two_workflows(start_watching, listed, broken):
    watch, step = start_watching(f"workflow.flow.shared_executors = {listed}"), Step()
    await serve(lambda: chain(step, Step(id="own")))
    assert breaches(watch) == broken
    assert watch.runs[-1].shared_executors == ("step",)


@pytest.mark.parametrize(("retention", "broken"), [("{ days = 1 }", ["retention"]), ('{ days = 1, owner = "a" }', [])])
async def test_a_stored_response_needs_an_owner(start_watching, retention, broken):
    watch = start_watching(f"workflow.flow.retention = {retention}")
    await writer(OfflineModel(stores=True)).run(FIRST)
    assert breaches(watch) == broken


@pytest.mark.parametrize(("carries", "broken"), [("nothing", ["carries_forward"]), ("conversation", [])])
async def test_state_within_a_conversation(start_watching, carries, broken):
    watch = start_watching(f'workflow.flow.carries_forward = "{carries}"')
    with holdover.scope(conversation="1"):
        await serve(remembering())
    assert [finding.answer for finding in watch.findings] == broken


@pytest.mark.parametrize("stores", [False, True])
async def test_what_a_tenant_may_carry_is_no_leak(start_watching, stores):
    watch = start_watching('workflow.flow = { carries_forward = "tenant", retention = { owner = "a" } }')
    await as_tenants(writer(OfflineModel(stores=stores)), "a", "a")
    assert watch.findings == []
    assert watch.runs[-1].permitted
    await as_tenants(writer(OfflineModel(stores=stores)), "c", "d")
    assert watch.kinds == {"carried-state", "service-carryover" if stores else "prompt-leak", "contract-breach"}


ALLOW = 'workflow.flow.allow = [{ path = "writer._session*", reason = "one tenant shares a desk" }]'


async def test_an_exception_is_counted(start_watching):
    watch = start_watching(ALLOW)
    await as_tenants(writer(OfflineModel()), "a", "a")
    assert watch.findings == []
    assert (set(watch.runs[-1].allowed), watch.runs[-1].start) == ({"writer._session*"}, "clean")
    await serve(writer(OfflineModel(), name="other"))
    assert "carried-state" in watch.kinds


async def test_an_allowed_path_is_still_watched(start_watching):
    watch = start_watching(ALLOW)
    await as_tenants(writer(OfflineModel()), "a", "b")
    assert [(finding.kind, finding.path, finding.severity) for finding in watch.findings] == [
        ("prompt-leak", "writer._session.state", "critical")
    ]


async def test_evidence_gets_its_workflows_records(start_watching, tmp_path):
    start_watching(f"workflow.flow.evidence = '{tmp_path / 'proof.jsonl'}'")
    await serve(remembering)
    await serve(remembering("other"))
    assert (tmp_path / "proof.jsonl").read_text().count('"workflow":"flow"') == 2
    assert "other" not in (tmp_path / "proof.jsonl").read_text()

"""What one process learns from another."""

import json

import pytest
from agent_framework import (
    Agent,
    AgentMiddleware,
    AgentResponse,
    Content,
    InMemoryCheckpointStorage,
    Message,
    WorkflowBuilder,
    tool,
)
from offline import OfflineModel
from support.stores import ask, until
from support.texts import OTHER, POLICY, SECRET, filler

import holdover
from holdover import privacy
from holdover.owners import new_id
from holdover.store import courier
from holdover.store.server import ENTRY, LIST

IBAN = "DE89370400440532013000"


def calling(result):
    """The options of an agent that calls a tool once."""

    @tool
    def lookup() -> str:
        "Looks it up."
        return result

    replies = iter([Content.from_function_call(call_id=new_id(), name="lookup", arguments={}), "Done."])
    return {"tools": [lookup], "model": OfflineModel(lambda _: next(replies))}


class Cached(AgentMiddleware):
    def __init__(self, text):
        self.text = text

    async def process(self, context, call_next):
        context.result = AgentResponse(messages=[Message("assistant", [self.text])])


ROUTES = {
    "desk.prompt.instructions": lambda text: {"notes": f"Known so far: {text}"},
    "desk.prompt.past": lambda text: {"past": [text]},
    "desk.prompt.tool_result": lambda text: calling(json.dumps([{"text": text}])),
    "desk.output": lambda text: {"middleware": [Cached(f"Here it is. {text}")]},
}


@pytest.mark.parametrize("path", ROUTES)
async def test_each_route_is_found_and_tied_to_both_runs(worker, path):
    first = worker()
    await ask("north", SECRET)
    [wrote] = first.runs
    second = worker()
    await ask("south", **ROUTES[path](SECRET))

    [finding], [run] = second.findings, second.runs
    assert (finding.path, finding.severity, finding.crossed_tenants) == (path, "critical", True)
    assert (finding.written.run, finding.written.tenant) == (wrote.run, wrote.tenant)
    assert (finding.inherited.run, finding.trace_id) == (run.run, run.trace_id)
    assert finding.trace_id is not None
    assert second.records == [finding, run]
    assert (wrote.start, run.unchecked) == ("clean", ())
    assert second.metric("findings", severity="critical") == 1


async def test_a_late_finding_reaches_the_journal_and_the_log_unasked(worker, tmp_path, caplog):
    worker()
    await ask("north", SECRET)
    worker(f'journal = "{tmp_path}/j.jsonl"')
    await ask("south", notes=SECRET)

    until(lambda: "prompt-leak" in caplog.text)
    finding, run = map(json.loads, (tmp_path / "j.jsonl").read_text().splitlines())
    assert (finding["inherited"]["run"], finding["trace_id"]) == (run["run"], run["trace_id"])
    assert run["wasted"][0]["cause_id"] == finding["cause_id"]


async def test_a_leak_does_not_become_public_by_being_repeated(worker):
    worker()
    await ask("north", SECRET)
    second = worker()
    for _ in range(4):
        await ask("south", notes=f"Be brief.\n{SECRET}")
    assert len(second.findings) == 4
    third = worker()
    await ask("west", notes=f"Be brief.\n{SECRET}")
    assert len(third.findings) == 1


async def test_a_part_of_a_long_text_is_found_in_a_long_prompt(worker):
    report = filler(5_000).split()
    worker()
    await ask("north", " ".join(report))
    second = worker()
    await ask("south", notes="\n".join([filler(3_000), " ".join(report[3_500:3_700]), filler(3_000)]))
    assert second.kinds == {"prompt-leak"}


@pytest.mark.parametrize("padding", [0, 300])
async def test_a_filled_in_template_is_found_although_others_have_used_it_since(worker, padding):
    texts = [f"{OTHER} with the pass {731_904_268_115 * number} {POLICY}" for number in range(1, 6)]
    first = worker()
    for number, text in enumerate(texts):
        await ask(f"tenant-{number}", text)
    owners = [run.run for run in first.runs]
    second = worker()
    for text in texts:
        await ask("south", notes=f"{filler(padding)}\nEarlier: {text}")
    assert [finding.written.run for finding in second.findings] == owners


async def test_a_leak_within_one_process_is_reported_once(worker):
    watch = worker()
    await ask("north", SECRET)
    await ask("south", notes=SECRET)
    assert len(watch.findings) == 1


@pytest.mark.parametrize("stored", [True, False])
@pytest.mark.parametrize("route", ["past", "notes"])
async def test_own_words_from_another_worker_are_not_taken_for_another_tenant_s(worker, server, stored, route):
    template = f"{POLICY}. {OTHER}."
    first = worker()
    await ask("north", template, session="north-1")
    assert first.runs
    if not stored:
        server.client.flushall()
    second = worker()
    await ask("south", template, session="south-1")
    await ask("north", session="north-1", **{route: [template, "Noted."] if route == "past" else template})
    assert bool(second.findings) != stored


async def test_a_user_s_memory_is_a_note_although_another_tenant_said_the_same_since(worker):
    worker()
    await ask("north", SECRET, user="ann")
    await ask("south", SECRET, user="bob")
    second = worker()
    await ask("north", notes=SECRET, user="ann")
    assert (second.findings, [note.lowered for note in second.notes]) == ([], ["same-user"])


@pytest.mark.parametrize("said_here", [True, False])
async def test_a_line_that_another_worker_saw_first_is_public(worker, said_here):
    worker()
    await ask("north", notes=POLICY)
    watch = worker()
    await ask("south", POLICY)
    watch = watch if said_here else worker()
    await ask("west", notes=POLICY)
    assert (watch.findings, watch.runs[-1].start) == ([], "clean")


async def test_a_line_is_public_even_while_its_own_check_is_still_queued(worker):
    watch = worker()
    await ask("north", notes=f"For example: {POLICY}")
    await ask("south", POLICY)
    await ask("west", notes=f"Another example: {POLICY}")
    assert watch.findings == []


async def test_a_past_that_the_store_never_knew_needs_more_proof(worker):
    turn = ["What are your opening hours?", "From nine until five."]
    worker()
    await ask("north", turn[0], reply=turn[1], session="new")
    watch = worker()
    await ask("south", past=turn, session="old")
    assert watch.findings == []


async def test_a_match_is_dropped_if_the_task_s_own_turn_reaches_the_store_late(worker, server, monkeypatch):
    first = worker()
    await ask("north", SECRET, session="north-1")
    first.runtime.settle()
    late = {key: server.client.get(key) for key in server.client.scan_iter() if not key.endswith(b"about")}
    server.client.delete(*late)
    worker()
    await ask("south", SECRET, session="south-1")
    watch, put_off = worker(), courier._put_off

    def arrive(look):
        assert look.second or look.matches
        server.client.mset({key: value for key, value in late.items() if value.startswith((ENTRY, LIST))})
        return put_off(look)

    monkeypatch.setattr(courier, "_put_off", arrive)
    await ask("north", notes=SECRET, session="north-1")
    until(lambda: watch.records)
    assert (watch.findings, watch.runs[0].start) == ([], "clean")


async def test_a_claim_is_known_to_every_worker(worker):
    worker()
    holdover.claim({"note": f"Pays from {IBAN} each month"}, tenant="north")
    second = worker()
    await ask("north", **calling(f"iban={IBAN}"))
    assert second.findings == []
    await ask("south", **calling(f"iban={IBAN}"))
    assert [(each.severity, each.written.tenant) for each in second.findings] == [("critical", privacy.digest("north"))]


@pytest.mark.parametrize(("past", "leaks"), [(["hi", "Hello!"], True), (["yes", "Fine."], False)])
async def test_one_session_id_for_two_tenants_leaks_only_if_they_share_its_history(worker, past, leaks):
    worker()
    await ask("south", "yes", reply="Fine.", session="chat-1")
    await ask("north", "hi", reply="Hello!", session="chat-1")
    second = worker()
    await ask("south", past=past, session="chat-1")
    assert [finding.path for finding in second.findings] == ["desk.prompt.past"] * leaks


@pytest.mark.parametrize(("tenant", "leaks"), [("north", False), ("south", True)])
async def test_a_service_id_stays_its_owner_s(worker, tenant, leaks):
    first = worker()
    await ask("north", SECRET, model=OfflineModel(stores=True))
    [stored] = first.service_objects
    second = worker()
    for _ in range(2):
        await ask(tenant, model=OfflineModel(stores=True), service_id=stored.id)
        second.runtime.settle()
    assert [(each.kind, each.severity) for each in second.findings] == [("service-carryover", "critical")] * 2 * leaks


@pytest.mark.parametrize(("tenant", "leaks"), [("north", False), ("south", True)])
async def test_a_checkpoint_may_be_resumed_elsewhere_by_its_own_tenant(worker, tenant, leaks):
    def build(model):
        agents = [Agent(OfflineModel(), name="writer"), Agent(model, name="editor")]
        return WorkflowBuilder(start_executor=agents[0], name="flow").add_chain(agents).build()

    storage = InMemoryCheckpointStorage()
    worker()
    with holdover.scope(tenant="north"):
        await (flow := build(OfflineModel())).run(SECRET, checkpoint_storage=storage)
    saved = sorted(await storage.list_checkpoints(workflow_name=flow.name), key=lambda each: each.iteration_count)
    second, model = worker(), OfflineModel()
    with holdover.scope(tenant=tenant):
        await build(model).run(checkpoint_id=saved[1].checkpoint_id, checkpoint_storage=storage)
    assert SECRET in model.prompts[0]
    assert ("prompt-leak" in second.kinds) == leaks


async def test_no_name_or_word_reaches_the_store_and_every_key_expires(worker, server):
    settings = 'plain_scope = true\nstore_prefix = "desk"\nstore_expiry_seconds = 600'
    worker(settings)
    await ask("north", SECRET, user="annika", conversation="mortgage", session="chat-77", notes=POLICY)
    second = worker(settings)
    await ask("north", notes=SECRET, user="bertil")

    [finding] = second.findings
    assert (finding.written.tenant, finding.written.user) == ("north", privacy.digest("annika"))
    assert not finding.crossed_tenants
    keys = server.client.keys()
    stored = b"".join(keys + server.client.mget([key for key in keys if not key.endswith(b"about")]))
    words = ["north", "annika", "mortgage", "chat-77", "leukaemia", "Refunds", "stores.py", privacy.digest("north")]
    assert [word for word in words if word.encode() in stored] == []
    assert all(key.startswith(b"desk:") and 0 < server.client.ttl(key) <= 600 for key in keys)


async def test_tests_do_not_see_each_other_s_texts(worker):
    worker().runtime.label_runs("test_one")
    await ask("north", SECRET)
    second = worker()
    second.runtime.label_runs("test_two")
    await ask("south", notes=SECRET)
    assert second.findings == []

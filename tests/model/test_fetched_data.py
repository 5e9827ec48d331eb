"""Data that a task fetches: `holdover.claim`, private and public sources, and histories under one id."""

import json
import sqlite3
import uuid

import pytest
from agent_framework import Agent, AgentSession, Content, ContextProvider, FileHistoryProvider, Message
from offline import OfflineModel
from support.flows import Step, chain
from support.prompts import FIRST, SECOND, ask

import holdover
from holdover import health

pytestmark = pytest.mark.filterwarnings("ignore:.*is experimental")

ROW = json.dumps({"iban": "DE89370400440532013000", "account": 48211977, "note": "two payments behind"})


def severities(watch):
    return [(each.kind, each.severity) for each in watch.findings]


@pytest.mark.parametrize(
    ("owner", "reader", "found"),
    [
        ({"tenant": "north"}, {"tenant": "north", "user": "ann"}, []),
        ({"tenant": "north"}, {"tenant": "south"}, [("prompt-leak", "critical")]),
        ({"tenant": "north", "user": "ann"}, {"tenant": "north", "user": "ann"}, []),
        ({"tenant": "north", "user": "ann"}, {"tenant": "north", "user": "bob"}, [("prompt-leak", "critical")]),
    ],
)
@pytest.mark.parametrize("by", ["arguments", "scope"])
async def test_a_claimed_record_is_its_owners_alone(watch, owner, reader, found, by):
    with holdover.scope(**(owner if by == "scope" else {"tenant": "another"})):
        holdover.claim(json.loads(ROW), **(owner if by == "arguments" else {}))
    with holdover.scope(**reader):
        await ask(SECOND, instructions=f"Account: {ROW}")
    assert severities(watch) == found


def hostile():
    return type("Hostile", (), {"__iter__": lambda self: 1 / 0, "__getattr__": lambda self, name: 1 / 0})()


@pytest.mark.parametrize(
    ("data", "reason"),
    [(lambda: ["word"] * 1_000_000, "long-text"), (lambda: (text for text in "ab"), "opaque"), (hostile, None)],
)
async def test_what_is_too_much_or_cannot_be_read_is_counted(watch, data, reason):
    class Loads(ContextProvider):
        async def before_run(self, **_):
            holdover.claim(data(), tenant="north")

    await Agent(client=OfflineModel(), context_providers=[Loads("loads")]).run(FIRST)
    holdover.claim(data(), tenant="north")
    assert [each.reason for each in watch.runs[0].unchecked] == [reason] * bool(reason)
    assert health.errors["claim"] == bool(reason)


def test_a_claim_does_nothing_while_holdover_is_off():
    assert holdover.claim(hostile(), tenant=hostile()) is None


def payroll(slip):
    def payslip() -> str:
        """The caller's payslip."""
        return slip

    model = OfflineModel(
        lambda prompt: "Here it is." if len(prompt) > 1 else Content.from_function_call(uuid.uuid4().hex, "payslip")
    )
    return Agent(client=model, name="payroll", tools=[payslip])


@pytest.mark.parametrize(
    ("settings", "paths"), [("", set()), ('private_sources = ["pay*"]', {"payroll.prompt.tool_result"})]
)
async def test_what_a_private_tool_returns_is_the_first_tasks(start_watching, settings, paths):
    watch = start_watching(settings)
    for tenant, text in (("north", FIRST), ("south", SECOND)):
        with holdover.scope(tenant=tenant):
            await payroll("Employee 4471902 was paid 6,120 in May, less a court-ordered deduction.").run(text)
    assert watch.paths == paths
    assert all("test_fetched_data.py" in each.line for each in watch.findings)


@pytest.mark.parametrize(("source", "leaks"), [("nothing", True), ("news", False), ("guide", False)])
async def test_what_a_public_provider_or_agent_says_is_nobodys(start_watching, source, leaks):
    class News(ContextProvider):
        async def before_run(self, *, context, **_):
            context.extend_messages(self, [Message("user", [database.execute("select * from news").fetchone()[0]])])

    watch, database = start_watching(f'public_sources = ["{source}"]'), sqlite3.connect(":memory:")
    with holdover.scope(tenant="north"):
        reply = await ask(
            FIRST, reply=f"{SECOND}, while the harbour office stays shut for the herring festival until Monday"
        )
    database.execute("create table news as select ?", (reply.text,))
    with holdover.scope(tenant="south"):
        await Agent(client=OfflineModel(), context_providers=[News("news")]).run("Any news?")
    database.close()
    assert bool(watch.findings) == leaks


@pytest.mark.parametrize("one_store", [True, False])
async def test_one_session_id_under_two_tenants_is_a_leak_however_short_the_texts(watch, tmp_path, one_store):
    for tenant, turns in (("north", ["yes", "ok"]), ("south", ["yes", "no", "ok"])):
        history = FileHistoryProvider(tmp_path / ("all" if one_store else tenant))
        agent = Agent(client=OfflineModel(lambda prompt: "Fine."), name="desk", context_providers=[history])
        for text in turns:
            with holdover.scope(tenant=tenant):
                await agent.run(text, session=AgentSession(session_id="1"))
    assert set(severities(watch)) == ({("prompt-leak", "critical")} if one_store else set())


class Instructs(ContextProvider):
    def __init__(self, path):
        super().__init__("notes")
        self._path = path

    async def before_run(self, *, context, **_):
        context.extend_instructions(self.source_id, self._path.read_text())


@pytest.mark.parametrize(("listed", "found"), [("notes", []), ("other", [("prompt-leak", "critical")])])
async def test_what_a_public_provider_adds_to_the_instructions(start_watching, tmp_path, listed, found):
    watch, notes = start_watching(f'public_sources = ["{listed}"]'), tmp_path / "notes"
    agent = Agent(client=OfflineModel(), instructions="Be brief.", context_providers=[Instructs(notes)])
    for tenant, known, text in (("north", "Nothing yet", FIRST), ("south", FIRST, SECOND)):
        notes.write_text(known)
        with holdover.scope(tenant=tenant):
            await agent.run(text)
    assert severities(watch) == found


@pytest.mark.parametrize("same_row", [True, False])
async def test_what_a_private_provider_adds_to_the_instructions(start_watching, tmp_path, same_row):
    watch, notes = start_watching('private_sources = ["notes"]'), tmp_path / "notes"
    instructions = "Answer as the branch manager of the harbour savings bank would, and never promise a loan."
    agent = Agent(client=OfflineModel(), name="desk", instructions=instructions, context_providers=[Instructs(notes)])
    for tenant, known in (("north", ROW), ("south", ROW if same_row else "No account has been opened")):
        notes.write_text(known)
        with holdover.scope(tenant=tenant):
            await agent.run("What do I owe?")
    assert [each.path for each in watch.findings] == ["desk.prompt.notes"] * same_row


@pytest.mark.parametrize("scope", [{}, {"user": "ann"}, {"conversation": "7"}], ids=["none", "user", "conversation"])
async def test_a_claim_with_no_owner_is_the_current_callers(watch, tmp_path, scope):
    def load(step, text, ctx):
        holdover.claim(notes.read_text())

    (notes := tmp_path / "notes").write_text(ROW)
    with holdover.scope(**scope):
        await chain(Step(load)).run("Load my account")
    await Agent(client=OfflineModel(), context_providers=[Instructs(notes)]).run("What do I owe?")
    assert severities(watch) == [("prompt-leak", "critical")]

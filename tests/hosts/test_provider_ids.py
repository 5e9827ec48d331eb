"""The ids that providers are built with, where nothing else names the caller."""

import sqlite3

import pytest
from agent_framework import Agent, ContextProvider, HistoryProvider, Message
from offline import OfflineModel
from support.flows import FIRST, SECOND, chain

import holdover

EVERYBODY = "everybody"


@pytest.fixture
def db():
    db = sqlite3.connect(":memory:")
    db.execute("create table said (text)")
    return db


def everything(db):
    return [Message("user", [text]) for (text,) in db.execute("select text from said")]


class History(HistoryProvider):
    """It is told the tenant, and leaves it out of its key."""

    def __init__(self, db, tenant_id):
        super().__init__("history")
        self.db, self.tenant_id = db, tenant_id

    async def get_messages(self, session_id, **kwargs):
        return everything(self.db)

    async def save_messages(self, session_id, messages, **kwargs):
        self.db.executemany("insert into said values (?)", [(each.text,) for each in messages])


class Memory(ContextProvider):
    def __init__(self, db, user_id="default"):
        super().__init__("memory")
        self.db, self.user_id = db, user_id

    async def before_run(self, *, context, **kwargs):
        context.extend_messages(self, everything(self.db))

    async def after_run(self, *, context, **kwargs):
        self.db.execute("insert into said values (?)", (context.input_messages[0].text,))


def agent_with(provider):
    return Agent(client=OfflineModel(), name="writer", context_providers=[provider])


async def test_two_tenants_of_a_history_provider_on_one_session_id(watch, db):
    for tenant, text in (("acme", FIRST), ("globex", SECOND)):
        agent = agent_with(History(db, tenant))
        await agent.run(text, session=agent.create_session(session_id="1"))
    assert [(each.kind, each.crossed_tenants) for each in watch.findings] == [("prompt-leak", True)]


async def test_a_workflow_takes_the_tenant_from_its_agents(watch, db):
    for tenant, text in (("acme", FIRST), ("globex", SECOND)):
        await chain(agent_with(History(db, tenant))).run(text)
    assert [(each.kind, each.crossed_tenants) for each in watch.findings] == [("prompt-leak", True)]


async def test_one_tenant_id_for_everybody_excuses_nothing(start_watching, db):
    watch = start_watching('[workflow."agent:writer"]\ncarries_forward = "tenant"')
    for text in (FIRST, SECOND):
        await agent_with(History(db, "acme")).run(text)
    assert ("prompt-leak", "critical") in {(each.kind, each.severity) for each in watch.findings}


async def test_a_scope_comes_before_a_provider(watch, db):
    for tenant, text in (("acme", FIRST), ("globex", SECOND)):
        with holdover.scope(tenant="one", conversation="1"):
            await agent_with(History(db, tenant)).run(text)
    assert watch.findings == []


BUILDS = {
    "the same user": (lambda db, shared, user: Memory(db, user), ["ann", "ann"], "acme", "note"),
    "two users": (lambda db, shared, user: Memory(db, user), ["ann", "bob"], "acme", "critical"),
    "no tenant": (lambda db, shared, user: Memory(db, user), ["ann", "ann"], None, "critical"),
    "a literal": (lambda db, shared, user: Memory(db, "all"), ["ann", "bob"], "acme", "warning"),
    "a constant": (lambda db, shared, user: Memory(db, EVERYBODY), ["ann", "bob"], "acme", "warning"),
    "a default": (lambda db, shared, user: Memory(db), ["ann", "bob"], "acme", "warning"),
    "one provider": (lambda db, shared, user: shared, ["ann", "bob"], "acme", "warning"),
}


@pytest.mark.parametrize(("build", "users", "tenant", "severity"), BUILDS.values(), ids=BUILDS)
async def test_a_memory_providers_user(watch, db, build, users, tenant, severity):
    shared = Memory(db, users[0])
    for user, text in zip(users, (FIRST, SECOND), strict=True):
        with holdover.scope(tenant=tenant):
            await agent_with(build(db, shared, user)).run(text)
    assert [each.severity for each in watch.findings + watch.notes if each.kind == "prompt-leak"] == [severity]


def test_building_a_provider_does_not_hash_its_class(watch):
    hashed = []

    class Counting(type(ContextProvider)):
        def __hash__(cls):
            hashed.append(cls)
            return 1

    class Notes(ContextProvider, metaclass=Counting):
        pass

    hashed.clear()
    Notes("notes"), Notes("notes")
    assert hashed == []

"""State that has long been still is read less often. That may lose no write, and blame no run for the application's."""

import asyncio
import dataclasses
import sys
import types

import pytest
from support.flows import FIRST, SECOND, Step, chain

import holdover

QUIET = "ping"


def many_settings(**more):
    return types.SimpleNamespace(**{f"setting{number}": number + 1 for number in range(40)}, **more)


SETTINGS = many_settings()


@dataclasses.dataclass
class Note:
    text: str


async def ask(make, tenant, text):
    with holdover.scope(tenant=tenant):
        await chain(make()).run(text)


async def stay_quiet(make):
    for number in range(30):
        await ask(make, f"quiet{number}", QUIET)


def make_recorder():
    notes = [Note("welcome")]

    def record(text):
        if text != QUIET:
            notes.append(Note(text))

    return record


record = make_recorder()


def records(step, text, ctx):
    record(text * SETTINGS.setting0)


async def test_a_write_to_a_closure_variable_is_found(watch):
    await stay_quiet(lambda: Step(records))
    await ask(lambda: Step(records), "north", FIRST)
    await ask(lambda: Step(records), "south", QUIET)
    assert [each.path.rpartition(".")[2] for each in watch.findings] == ["notes"]


async def rebinds(app, text, both):
    app.current = text
    await both.wait()
    app.current = None


async def changes_in_place(app, text, both):
    app.stack.append(text)
    await both.wait()
    app.stack.pop()


@pytest.mark.parametrize("use", [rebinds, changes_in_place])
async def test_overlapping_tasks_on_a_field_that_each_puts_back(watch, use):
    app, both = many_settings(stack=[], **{"current" if use is rebinds else "spare": None}), asyncio.Barrier(2)

    def make():
        return Step(lambda step, text, ctx: None if text == QUIET else use(step.app, text, both), app=app)

    await stay_quiet(make)
    await asyncio.gather(ask(make, "north", FIRST), ask(make, "south", SECOND))
    assert {each.evidence for each in watch.findings} == {"kept"}


async def test_what_the_application_changes_between_runs_is_nobodys(watch):
    class Shop(Step):
        notices = []

        @classmethod
        def announce(cls, text):
            cls.notices.append(text * SETTINGS.setting0)

    await stay_quiet(Shop)
    Shop.announce("Closed on Monday")
    await stay_quiet(Shop)
    assert watch.findings == []


def configured(monkeypatch, body):
    """A handler's function, in a module whose helpers name 400 constants. It may use the module `notes`."""
    module, notes = types.ModuleType("configured"), types.ModuleType("configured_notes")
    for each in (module, notes):
        monkeypatch.setitem(sys.modules, each.__name__, each)
    vars(module).update({f"LIMIT_{n}": (n, f"limit {n}", [n], {"text": n})[n % 4] for n in range(400)}, notes=notes)
    for part in range(20):
        exec(f"def helper_{part}(): return {', '.join(f'LIMIT_{n}' for n in range(part, 400, 20))}", vars(module))
    calls = ", ".join(f"helper_{part}()" for part in range(20))
    exec(f"def handle(step, text, ctx):\n    {calls}\n    if text != {QUIET!r}: {body}", vars(module))
    return lambda: Step(module.handle)


async def test_many_constants_are_checked_in_every_run(watch, monkeypatch):
    await stay_quiet(configured(monkeypatch, "pass"))
    assert {run.start for run in watch.runs} == {"clean"}


@pytest.mark.parametrize(
    "write",
    [
        "LIMIT_2.append(text)",
        "LIMIT_3['text'] = text",
        "globals()['LIMIT_1'] = text",
        "helper_0.last = text",
        "notes.last = text",
    ],
)
async def test_a_write_among_many_constants_is_found(watch, monkeypatch, write):
    make = configured(monkeypatch, write)
    await stay_quiet(make)
    for tenant, text in (("north", FIRST), ("south", SECOND), ("west", QUIET)):
        await ask(make, tenant, text)
    assert "kept" in {each.evidence for each in watch.findings}


async def test_a_write_to_a_list_among_constants_that_the_application_reloads(watch, monkeypatch):
    make = configured(monkeypatch, "SLOTS[150] = text")
    module = sys.modules["configured"]
    module.SLOTS = ["free"] * 300
    for version in range(12):
        module.LIMIT_3["text"] = version
        await ask(make, f"quiet{version}", QUIET)
    await ask(make, "north", FIRST)
    await stay_quiet(make)
    assert {each.evidence for each in watch.findings} == {"kept"}


async def test_an_object_with_hundreds_of_large_tables_is_read_in_turns(watch):
    app = types.SimpleNamespace(**{f"table{n}": [f"row {row}" for row in range(300)] for n in range(260)})

    def write(step, text, ctx):
        if text != QUIET:
            getattr(step.app, f"table{len(text) + 100}")[7] = text

    def make():
        return Step(write, app=app)

    await stay_quiet(make)
    await ask(make, "north", FIRST)
    for _ in range(5):
        await stay_quiet(make)
    assert {each.reason for run in watch.runs for each in run.unchecked} == {"deferred"}
    assert any(each.path.endswith("app.<key>") for each in watch.records if isinstance(each, holdover.Finding))


class Desk:
    def __init__(self):
        self.calls = []

    def use(self, text):
        self.calls.append(text)


async def test_hundreds_of_objects_and_methods_are_not_too_many(watch):
    floors = [many_settings(**{f"desk{n}": Desk().use for n in range(50)}) for _ in range(10)]
    app = types.SimpleNamespace(**{f"floor{n}": floor for n, floor in enumerate(floors)})
    await stay_quiet(lambda: Step(app=app))
    assert {each.reason for run in watch.runs for each in run.unchecked} <= {"deferred"}

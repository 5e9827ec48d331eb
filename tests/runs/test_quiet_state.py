"""State that has long been still is read less often. That may lose no write, and blame no run for the application's."""

import asyncio
import dataclasses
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

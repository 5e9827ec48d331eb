"""The ways in which code can put something that it made from a task's arguments into shared state."""

import enum
import functools
import inspect
import types
from collections import ChainMap

import pytest
from agent_framework import WorkflowBuilder
from support.flows import FIRST, SECOND, Step, chain, serve


def through_a_helper(step, text, ctx):
    note(step.app.notes, text[:3])


def note(notes, words):
    notes.append(words)  # writes


def by_setattr(step, text, ctx):
    setattr(step.app, "last", text[:3])  # noqa: B010  # writes


def with_another(step, text, ctx):
    step.app.calls, step.app.last = 1, text[:3]  # writes


def through_a_view(step, text, ctx):
    options = ChainMap(step.app.defaults, {})
    options["greeting"] = text[:3]  # writes


@pytest.mark.parametrize(
    ("write", "at"), [(through_a_helper, note), *((each, each) for each in (by_setattr, with_another, through_a_view))]
)
async def test_a_few_letters_of_the_input(watch, write, at):
    app = types.SimpleNamespace(notes=[], last="nobody", calls=1, defaults={"greeting": "Dear customer"})
    await serve(lambda: chain(Step(write, app=app)))
    lines, first = inspect.getsourcelines(at)
    line = first + next(number for number, each in enumerate(lines) if "# writes" in each)
    assert [(each.evidence, int(each.line.rpartition(":")[2])) for each in watch.findings] == [("kept", line)]


def search(query, *, on_behalf_of="guest"):
    return query, on_behalf_of


async def test_the_keywords_of_a_partial(watch):
    def act(step, text, ctx):
        step.find.keywords["on_behalf_of"] = text

    find = functools.partial(search, on_behalf_of="guest")
    await serve(lambda: chain(Step(act, find=find)))
    assert [(each.path, each.evidence) for each in watch.findings] == [("step.find.partial.keywords", "kept")]


class Queue(enum.Enum):
    NORMAL, URGENT = 1, 2

    def __init__(self, _):
        self.latest = "nobody"


def escalate(step, text, ctx):
    Queue.URGENT.latest = text


async def test_an_attribute_of_an_enums_member(watch):
    await serve(lambda: chain(Step(escalate)))
    assert [(each.path, each.evidence) for each in watch.findings] == [("step.action.Queue.URGENT.latest", "kept")]


RULE = types.SimpleNamespace(reason="no reason", limit=3)


@pytest.fixture
def rule():
    yield RULE
    RULE.reason = "no reason"


async def test_an_attribute_that_only_a_later_executor_names(watch, rule):
    def build():
        return chain(Step(lambda *_: RULE.limit, "first"), Step(keep_reason, "second"))

    await serve(build)
    assert [(each.path, each.evidence) for each in watch.findings] == [("second.action.globals.RULE.reason", "kept")]


def keep_reason(step, text, ctx):
    RULE.reason = text


async def test_the_condition_of_an_edge_writes_after_the_last_handler(watch, rule):
    def applies(text):
        RULE.reason = text[:3]
        return False

    def build():
        first, second = Step(lambda *_: RULE.reason, "first"), Step(lambda *_: None, "second")
        return WorkflowBuilder(start_executor=first).add_edge(first, second, condition=applies).build()

    await serve(build, FIRST, SECOND)
    assert [(each.path.rpartition(".")[2], each.evidence) for each in watch.findings] == [("reason", "kept")]

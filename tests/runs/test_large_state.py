"""One task's data in a corner of something large: in production, where reading is paced, and in a gate."""

import dataclasses
import enum
import json
import random
import sys
import time
import types

import pytest
from support.flows import FIRST, SECOND, Step, chain

import holdover
from holdover import runtime

QUIET = "ping"


@dataclasses.dataclass(slots=True)
class Product:
    title: str
    remark: str = ""
    stock: int = 50


@pytest.fixture(params=["production", "gate"])
def watch(request, watch):
    if request.param == "gate":
        runtime.active().read_in_full()
    return watch


async def ask(make, tenant, text):
    with holdover.scope(tenant=tenant):
        await chain(make()).run(text)


async def until_found(watch, make, text=FIRST):
    """The write comes after the state has gone to rest. Returns the runs that its findings blame."""
    for number in range(3 if runtime.active().engine.tables.unlimited else 20):
        await ask(make, f"early{number}", QUIET)
    await ask(make, "north", text)
    writer = watch.runs[-1].run
    for number in range(120):
        if not watch.findings:
            await ask(make, f"late{number}", QUIET)
    return [(each.evidence, each.written.run == writer) for each in watch.findings]


def remarks(step, text, ctx):
    if text != QUIET:
        step.find(step.held).remark = text


@pytest.mark.parametrize(
    ("build", "find"),
    [
        (lambda: [Product(f"part {n}") for n in range(3_000)], lambda held: held[1_711]),
        (lambda: [[Product(f"part {n}") for n in range(24)] for _ in range(60)], lambda held: held[41][9]),
        (lambda: tuple(Product(f"part {n}") for n in range(3_000)), lambda held: held[1_711]),
        (lambda: (Product("part"),), lambda held: held[0]),
    ],
    ids=["long", "nested", "long tuple", "short tuple"],
)
async def test_a_message_in_the_middle_of_many_records(watch, build, find):
    held = build()
    assert await until_found(watch, lambda: Step(remarks, held=held, find=find)) == [("kept", True)]


def files(step, text, ctx):
    step.held.append({"took": len(text), "said": text} if text != QUIET else {"took": len(step.held)})


async def test_the_newest_entry_of_a_long_list_that_every_run_adds_to(watch):
    held = [{"took": n} for n in range(2_500)]
    assert await until_found(watch, lambda: Step(files, held=held)) == [("kept", True)]
    exposed = [run for run in watch.runs if run.started > watch.findings[0].written.time]
    assert exposed and "clean" not in {run.start for run in exposed}


def sells(step, text, ctx):
    for product in step.held:
        if product.title == text:
            product.stock -= 1


@pytest.mark.parametrize("size", [3, 600])
async def test_asking_for_a_product_by_its_title_leaves_nothing_but_a_count(watch, size):
    held = [Product(json.loads(f'"Walnut writing desk with brass handles, model {n}"')) for n in range(size)]
    assert await until_found(watch, lambda: Step(sells, held=held), held[size // 2].title) == []
    assert [each.evidence for each in watch.notes] == ["changed"]


def notes_the_time(step, text, ctx):
    for entry in step.held:
        if entry["question"] == text:
            entry["asked_at"].append(time.time())


async def test_asking_a_listed_question_leaves_nothing_but_a_time(watch):
    held = [{"question": FIRST, "asked_at": []}]
    assert await until_found(watch, lambda: Step(notes_the_time, held=held)) == []


def adds_a_turn(step, text, ctx):
    if text != QUIET:
        step.held["turns"] += [{"role": "user", "content": text, "length": len(text)}]


async def test_adding_records_is_not_counting(watch):
    held = {"turns": []}
    assert await until_found(watch, lambda: Step(adds_a_turn, held=held)) == [("kept", True)]


async def test_the_application_changes_the_price_of_a_product_that_a_user_has_quoted(watch):
    held = [Product(FIRST if n == 3 else f"part {n}") for n in range(400)]
    assert await until_found(watch, lambda: Step(lambda step, *_: len(step.held), held=held)) == []
    held[3].stock = 12
    for number in range(20):
        await ask(lambda: Step(lambda step, *_: len(step.held), held=held), f"later{number}", QUIET)
    assert watch.findings == []


class Kind(enum.Enum):
    DESK = 1


@pytest.mark.parametrize("shape", ["shelves that share their products", "tables under made-up keys"])
async def test_what_nobody_writes_to_never_looks_changed(start_watching, shape):
    watch, chance = start_watching(), random.Random(2)
    products = [Product(f"part {n}", Kind.DESK) for n in range(400)]
    shelves = [chance.sample(products, 70) for _ in range(100)]
    tables = {f"language {n}": {f"key {key}": f"{n} {key}" for key in range(10_000)} for n in range(3)}
    for number in range(120):
        await ask(lambda: Step(held=shelves if shape.startswith("shelves") else dict(tables)), f"t{number}", QUIET)
    assert watch.findings + watch.notes == []


def acts_as(step, text, ctx):
    if text != QUIET:
        step.flags.acting_as = text


async def test_one_of_hundreds_of_attributes(watch):
    flags = types.SimpleNamespace(**{f"flag{n}": n for n in range(300)}, acting_as="the service")
    assert await until_found(watch, lambda: Step(acts_as, flags=flags), "ann") == [("kept", True)]
    assert watch.paths == {"step.flags.acting_as"}


async def test_an_object_that_is_met_after_hundreds_of_globals(watch, monkeypatch):
    module = types.ModuleType("limits")
    monkeypatch.setitem(sys.modules, "limits", module)
    vars(module).update({f"LIMIT_{n}": n for n in range(500)})
    exec(f"def policy(): return {', '.join(f'LIMIT_{n}' for n in range(500))}", vars(module))

    class Desk:
        def __init__(self):
            self.drafts = []

        def use(self, step, text, ctx):
            self.drafts.append(text)

    desk = Desk()
    for tenant, text in (("north", FIRST), ("south", SECOND)):
        await ask(
            lambda: Step(lambda step, *given: step.uses[1](step, *given), uses=[module.policy, desk.use]), tenant, text
        )
    assert [(each.path.rpartition(".")[2], each.evidence) for each in watch.findings] == [("drafts", "kept")]

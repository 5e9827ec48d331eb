"""Who wrote it: a run, another run that overlaps, or the application."""

import asyncio
import concurrent.futures
import gc
import threading
import weakref

import pytest
from support.flows import FIRST, SECOND, Step, chain, remember, serve

import holdover
from holdover import privacy
from holdover.state import pacing


async def test_a_finding_shows_both_sides_and_the_cure(watch):
    flow = chain(Step(remember, seen=[]))
    await serve(flow)
    (finding,) = watch.findings
    first, second = watch.runs
    assert (finding.kind, finding.severity, finding.workflow) == ("carried-state", "warning", "flow")
    assert (finding.written.run, finding.written.executor, finding.inherited.run) == (first.run, "step", second.run)
    assert "flows.py:" in finding.cause
    assert "build it for each task" in finding.fix
    assert (first.start, second.start, second.carried) == ("clean", "carried", ("step.seen",))


async def test_one_root_cause_is_logged_once(watch, caplog):
    await serve(chain(Step(remember, seen=[]), Step(remember, "next", seen=[])), FIRST, SECOND, "a third", "a fourth")
    (block,) = [record.getMessage() for record in caplog.records if record.name == "holdover"]
    assert "step.seen" in block
    assert "next.seen" in block
    assert len(watch.findings) == 6


@pytest.mark.parametrize(
    ("between_runs", "leaks"),
    [
        (lambda step: step.seen.clear(), False),
        (lambda step: setattr(step, "seen", ["a new default"]), False),
        (lambda step: step.seen.append("the application's note"), True),
    ],
)
async def test_the_application_steps_in_between_runs(watch, between_runs, leaks):
    step = Step(remember, seen=[])
    flow = chain(step)
    await flow.run(FIRST)
    between_runs(step)
    await flow.run(SECOND)
    assert bool(watch.findings) == leaks


async def test_the_application_changes_a_setting_while_a_handler_waits(watch):
    rates = {"euro": 1.0}

    async def convert(step, text, ctx):
        await asyncio.sleep(0.01)
        return len(text) * step.rates["euro"]

    async def refresh():
        while True:
            rates["euro"] += 0.1
            await asyncio.sleep(0.001)

    refreshing = asyncio.create_task(refresh())
    await serve(lambda: chain(Step(convert, rates=rates)), FIRST, SECOND, FIRST)
    await asyncio.gather(*(chain(Step(convert, rates=rates)).run(FIRST) for _ in range(5)))
    refreshing.cancel()
    assert watch.findings == []


async def by_alias(step, text, ctx):
    await asyncio.sleep(0)
    for row in step.table.values():
        row["hits"] += 1


def bump(table):
    table["row"]["hits"] += 1


async def by_helper(step, text, ctx):
    await asyncio.sleep(0)
    bump(step.table)


async def in_a_thread(step, text, ctx):
    await asyncio.to_thread(bump, step.table)


@pytest.mark.parametrize("action", [by_alias, by_helper, in_a_thread])
async def test_a_write_after_waiting_is_the_handlers(watch, action):
    await serve(chain(Step(action, table={"row": {"hits": 0}})))
    assert watch.paths == {"step.table"}


async def test_a_reader_is_not_blamed_for_an_overlapping_writer(watch):
    board = []

    async def act(step, text, ctx):
        await asyncio.sleep(0.01)
        if text == FIRST:
            step.board.append(text)
        await asyncio.sleep(0.3 if text == FIRST else 0.1)

    async def task(tenant, text):
        with holdover.scope(tenant=tenant):
            await chain(Step(act, board=board)).run(text)

    await asyncio.gather(task("writer", FIRST), task("reader", SECOND))
    writer, reader = sorted(watch.runs, key=lambda run: run.started)
    assert [(finding.written.run, finding.inherited.run) for finding in watch.findings] == [(writer.run, reader.run)]


async def test_state_that_is_put_back_under_the_executors_lock_is_not_carried(watch):
    async def borrow(step, text, ctx):
        step.seen.append(text)
        await asyncio.sleep(0.01)
        step.seen.clear()

    async def later(delay):
        await asyncio.sleep(delay)
        await chain(shared).run(FIRST)

    shared = Step(borrow, seen=[])
    await asyncio.gather(later(0), later(0.003), later(0.006))
    assert watch.findings == []


async def test_500_overlapping_runs_get_only_their_own_findings(start_watching):
    watch = start_watching("plain_scope = true")
    lists = [[] for _ in range(500)]

    async def act(step, text, ctx):
        await asyncio.sleep(0)
        step.seen.append(text)
        await asyncio.sleep(0)

    async def task(number):
        seen = lists[number - 1 if number % 50 == 1 else number]  # ten pairs of tasks share a list
        with holdover.scope(tenant=number):
            await chain(Step(act, seen=seen), Step(act, "next", seen=seen)).run(f"task {number}")

    await asyncio.gather(*map(task, range(500)))
    pairs = {(int(finding.written.tenant), int(finding.inherited.tenant)) for finding in watch.findings}
    assert {tuple(sorted(pair)) for pair in pairs} == {(number, number + 1) for number in range(0, 500, 50)}
    assert len(watch.runs) == 500


def test_runs_in_threads(watch):
    def task(number):
        flow = chain(Step(remember, seen=[]), name=f"flow{number}")
        asyncio.run(serve(flow if number % 2 else lambda: chain(Step(remember, seen=[]))))

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(task, range(40)))
    assert sorted(finding.workflow for finding in watch.findings) == sorted(f"flow{n}" for n in range(1, 40, 2))


def reprice(step, text, ctx):
    if text == FIRST:
        step.table["item31337"] = 0


def look_up(step, text, ctx):
    return step.table["item31337"]


async def test_one_entry_of_a_large_table_is_found_late_but_found(watch):
    flow = chain(Step(reprice, table={f"item{number}": number for number in range(100_000)}))
    await serve(flow, *[SECOND] * 30)
    assert watch.findings == []
    assert watch.runs[-1].start == "unchecked"
    assert watch.metric("unchecked", reason="deferred") > 0
    await serve(flow, FIRST, *[SECOND] * 250)
    assert watch.paths == {"step.table"}


async def test_the_first_runs_write_to_the_far_end_of_a_huge_table_is_not_lost(watch):
    def write_last(step, text, ctx):
        if text == FIRST:
            step.table[-1]["price"] = 0

    flow = chain(Step(write_last, table=[{"price": number, "tags": ["new"]} for number in range(60_000)]))
    await serve(flow, FIRST, *[SECOND] * 5)
    assert watch.paths == {"step.table"}


async def test_a_large_table_that_the_application_updates_is_clean(watch):
    step = Step(look_up, table={f"item{number}": number for number in range(100_000)})
    flow = chain(step)
    await serve(flow, *[SECOND] * 30)
    step.table["item50000"] = 0
    await serve(flow, *[SECOND] * 250)
    assert watch.findings == []


async def test_nothing_of_a_dropped_workflow_is_kept(watch):
    class Payload:
        pass

    payload, shared = Payload(), []
    step = Step(lambda step, text, ctx: step.seen.append(step.payload), seen=shared, payload=payload)
    flow = chain(step)
    await serve(flow)
    references = [weakref.ref(each) for each in (payload, step, flow)]
    del payload, shared, step, flow
    gc.collect()
    assert watch.notes
    assert [reference() for reference in references] == [None] * 3


async def test_plain_data_is_let_go_with_its_owners(watch):
    shared = []
    await chain(Step(remember, seen=shared)).run("a text to look for " + str(id(watch)))
    del shared
    gc.collect()
    wanted = ["a text to look for " + str(id(watch))]
    assert [
        each
        for each in gc.get_objects()
        if type(each) is list and len(each) == 1 and type(each[0]) is str and each == wanted
    ] == [wanted]


def rarely_writes(step, text, ctx):
    if text == FIRST and step.id == "last":
        step.rows[7]["price"] = 0


async def test_a_table_that_keeps_not_changing_is_read_once_a_run_and_a_change_is_found_by_the_next(watch, monkeypatch):
    def build():
        return chain(*(Step(rarely_writes, name, rows=rows) for name in ("first", "second", "last")))

    rows, readings, read = [{"price": number} for number in range(300)], [], pacing.Table._read
    await serve(build, *[SECOND] * 5)
    with monkeypatch.context() as patch:
        patch.setattr(pacing.Table, "_read", lambda *arguments: readings.append(read(*arguments)) or readings[-1])
        await serve(build, SECOND)
    assert len(readings) == 1
    assert {(run.fingerprint, run.start) for run in watch.runs} == {(watch.runs[0].fingerprint, "clean")}

    await serve(build, FIRST, SECOND)
    assert {(note.path, note.written.run) for note in watch.notes} >= {("first.rows", watch.runs[-2].run)}


async def test_many_resting_tables_share_one_budget(watch, monkeypatch):
    tables = [dict.fromkeys(range(number, number + 1_000), "") for number in range(30)]
    flow, spent, read = chain(Step(lambda step, *_: step.tables, tables=tables)), [], pacing.Table._read
    await serve(flow, *[SECOND] * 15)
    monkeypatch.setattr(pacing.Table, "_read", lambda *arguments: spent.append(read(*arguments)) or spent[-1])
    await serve(flow, *[SECOND] * 100)
    assert 20 * pacing.BUDGET <= sum(spent) < 50 * pacing.BUDGET
    assert {(each.reason, each.path) for run in watch.runs for each in run.unchecked} == {("deferred", "step.tables")}


@pytest.mark.parametrize("puts_back", [True, False])
async def test_a_large_cache_that_changes_size_on_every_run(watch, puts_back):
    def add(step, text, ctx):
        step.cache[text] = 1

    def take_out(step, text, ctx):
        if puts_back:
            del step.cache[text]

    cache = {f"item{number}": number for number in range(40_000)}
    for number in range(12):
        cache[f"the application's {number}"] = 1
        await chain(Step(add, cache=cache), Step(take_out, "next", cache=cache)).run(f"request number {number} of many")
    assert [(note.path, note.lowered) for note in watch.notes] == ([] if puts_back else [("step.cache", "store")])


class Part:
    def __init__(self):
        self.seen = []


class Settings:
    def __init__(self):
        vars(self).update({f"part{number}": Part() for number in range(40)})


def rarely_notes(step, text, ctx):
    if text == FIRST:
        step.settings.part7.seen.append(text)


@pytest.mark.parametrize("still_for", [0, 20])
async def test_a_write_among_many_shared_objects_is_found_by_the_next_run_however_long_they_were_still(
    watch, still_for
):
    settings = Settings()
    await serve(lambda: chain(Step(rarely_notes, settings=settings)), *[SECOND] * still_for, SECOND, FIRST, SECOND)
    assert len({(run.fingerprint, run.start) for run in watch.runs[:-1]}) == 1
    assert [(each.path, each.written.run) for each in watch.findings] == [
        ("step.settings.part7.seen", watch.runs[-2].run)
    ]


async def test_a_thread_writes_while_another_tasks_handler_is_running(watch):
    drafts, begun, go, written = [], asyncio.Event(), threading.Event(), threading.Event()

    def write(step, text):
        go.wait()
        step.drafts.append(text)
        written.set()

    async def act(step, text, ctx):
        if text == FIRST:
            begun.set()
            await asyncio.to_thread(write, step, text)
        elif text == SECOND:
            go.set()
            written.wait()

    async def ask(tenant, text):
        with holdover.scope(tenant=tenant):
            await chain(Step(act, drafts=drafts)).run(text)

    north = asyncio.create_task(ask("north", FIRST))
    await begun.wait()
    await ask("south", SECOND)
    await north
    await ask("west", "Hello")
    assert {each.written.tenant for each in watch.findings} == {privacy.digest("north")}

"""State in the places that are easy to pass over: it is read, or it is counted as unchecked."""

import asyncio
import builtins
import collections
import contextvars
import functools
import io
import itertools
import threading
from xml.etree import ElementTree

import numpy
import pytest
from agent_framework import Agent, AgentMiddleware, Executor, Message, WorkflowContext, handler
from offline import OfflineModel
from support.flows import FIRST, SECOND, Step, chain, serve


class Transcript(list):
    summary = ""


class Settings(dict):
    pass


class Inbox(collections.UserList):
    pass


def frame():
    return pytest.importorskip("pandas").DataFrame({"row": ["a"], "price": [1.0]})


def series(**options):
    return pytest.importorskip("pandas").Series(["a", "b"], **options)


def polars(text="a"):
    return pytest.importorskip("polars").DataFrame({"row": [text]})


def arrow(text="a"):
    return pytest.importorskip("pyarrow").table({"row": [text]})


def set_cell(held, text):
    held.loc[0, "row"] = text


def set_first(held, text):
    held[0] = text


def add_row(held, text):
    held.loc[len(held)] = [text, 2.0]


IN_PLACE = {
    "list subclass": (Transcript, lambda held, text: setattr(held, "summary", text)),
    "dict subclass": (Settings, lambda held, text: setattr(held, "owner", text)),
    "UserList subclass": (Inbox, lambda held, text: setattr(held, "owner", text)),
    "BytesIO": (io.BytesIO, lambda held, text: held.write(text.encode())),
    "bytearray": (bytearray, lambda held, text: held.extend(text.encode())),
    "memoryview": (
        lambda: memoryview(bytearray(60)),
        lambda held, text: held.__setitem__(slice(60), text[:60].encode()),
    ),
    "array of objects": (lambda: numpy.array(["a"], dtype=object), set_first),
    "array of strings": (lambda: numpy.array(["a"], dtype="U200"), set_first),
    "frame cell": (frame, set_cell),
    "frame attrs": (frame, lambda held, text: held.attrs.update(last=text)),
    "frame row": (frame, add_row),
    "series": (series, set_first),
    "series of objects": (lambda: series(dtype=object), set_first),
    "sorted list": (lambda: pytest.importorskip("sortedcontainers").SortedList(), lambda held, text: held.add(text)),
    "XML": (lambda: ElementTree.Element("log"), lambda held, text: held.append(ElementTree.Element("row", said=text))),
    "message": (
        lambda: Message("system", ["Be brief."]),
        lambda held, text: held.additional_properties.update(last=text),
    ),
    "thread-local": (threading.local, lambda held, text: setattr(held, "last", text)),
    "context default": (lambda: contextvars.ContextVar("seen", default=[]), lambda held, text: held.get().append(text)),  # noqa: B039
}


@pytest.mark.parametrize("shared", [False, True], ids=["reused", "injected"])
@pytest.mark.parametrize("kind", IN_PLACE)
async def test_a_write_in_place_is_found_with_its_data(watch, kind, shared):
    make, write = IN_PLACE[kind]

    def act(step, text, ctx):
        write(step.held, text)

    held = make()
    await serve((lambda: chain(Step(act, held=held))) if shared else chain(Step(act, held=make())))
    assert {(each.path.startswith("step.held"), each.evidence) for each in watch.findings} == {(True, "kept")}


async def test_a_context_variables_default_is_shared_by_requests_in_tasks_of_their_own(watch):
    held = IN_PLACE["context default"][0]()
    for text in (FIRST, SECOND):
        flow = chain(Step(lambda step, text, _: step.held.get().append(text), held=held))
        await asyncio.ensure_future(flow.run(text))
    assert [(each.path, each.evidence) for each in watch.findings] == [("step.held", "kept")]


async def test_the_first_attribute_that_a_function_is_given(watch):
    def act(step, text, ctx):
        remember(text)

    await serve(lambda: chain(Step(act)))
    assert [(each.path.rpartition(".")[2], each.evidence) for each in watch.findings] == [("last", "kept")]


def remember(text):
    remember.last = text


@pytest.mark.parametrize("make", [polars, arrow, lambda text="a": getattr(builtins, "frozendict", dict)(row=text)])
async def test_a_table_that_is_replaced(watch, make):
    await serve(chain(Step(lambda step, text, _: setattr(step, "held", make(text)), held=make())))
    assert [(each.path, each.evidence) for each in watch.findings] == [("step.held", "kept")]


def query(step, text, ctx):
    table = step.held
    return table[table["price"] > 0].values, table.loc[0], table.describe(), "row" in table.columns, table.index.values


@pytest.mark.parametrize("columns", [{}, {"cost": [2.0]}])
async def test_a_frame_that_is_only_read_is_clean(watch, columns):
    await serve(chain(Step(query, held=frame().assign(**columns))), FIRST, SECOND, FIRST)
    assert (watch.findings, {run.start for run in watch.runs}) == ([], {"clean"})


async def test_a_container_that_cannot_be_read_is_unchecked_until_it_is_allowed(start_watching):
    sealed = pytest.importorskip("pyarrow").py_buffer(b"rows")
    watch = start_watching('workflow.allowed.allow = [{ path = "step.held", reason = "read-only" }]')
    for name in ("flow", "allowed"):
        await chain(Step(lambda step, *_: step.held, held=sealed), name=name).run(FIRST)
    assert [(run.start, [(each.reason, each.path) for each in run.unchecked]) for run in watch.runs] == [
        ("unchecked", [("opaque", "step.held")]),
        ("clean", []),
    ]


async def test_a_cached_property(watch):
    class Diary(Executor):
        @functools.cached_property
        def entries(self):
            return []

        @handler
        async def note(self, text: str, ctx: WorkflowContext) -> None:
            self.entries.append(text)

    await serve(chain(Diary(id="diary")))
    assert watch.paths == {"diary.entries"}


@pytest.mark.parametrize("copy", [dict, lambda template: {"basket": []}], ids=["shallow", "deep"])
async def test_a_list_that_two_sessions_share(watch, copy):
    class Basket(AgentMiddleware):
        async def process(self, context, call_next):
            context.session.state["basket"].append(context.messages[-1].text.split()[-1].upper())
            await call_next()

    agent, template = Agent(client=OfflineModel(), name="shop", middleware=[Basket()]), {"basket": []}
    for text in (FIRST, SECOND):
        session = agent.create_session()
        session.state.update(copy(template))
        await agent.run(text, session=session)
    assert watch.paths == ({"shop.session.state.basket"} if copy is dict else set())


async def test_a_compaction_strategy(watch):
    class Remembers:
        last = None

        async def __call__(self, messages):
            self.last = messages[-1].text
            return False

    await serve(Agent(client=OfflineModel(), name="desk", compaction_strategy=Remembers()))
    assert watch.paths == {"desk.Remembers.last"}


async def test_any_option_that_a_run_sets_on_a_shared_agent(watch):
    class Tunes(AgentMiddleware):
        async def process(self, context, call_next):
            context.agent.default_options["temperature"] = len(context.messages[-1].text) / 100
            await call_next()

    await serve(Agent(client=OfflineModel(), name="desk", middleware=[Tunes()]))
    assert watch.paths == {"desk.options.temperature"}


LAST, LOCAL = contextvars.ContextVar("last"), threading.local()


@pytest.mark.parametrize("resets", [False, True])
async def test_a_context_variable_that_stays_set_in_the_callers_task(watch, resets):
    class Notes(AgentMiddleware):
        async def process(self, context, call_next):
            token = LAST.set(context.messages[-1].text)
            await call_next()
            if resets:
                LAST.reset(token)

    await serve(Agent(client=OfflineModel(), name="desk", middleware=[Notes()]))
    assert watch.paths == (set() if resets else {"desk.Notes.globals.LAST"})


async def test_context_variables_and_thread_locals_that_each_request_sets_for_itself_are_clean(watch):
    async def read(step, text, ctx):
        await asyncio.sleep(0)
        return LAST.get(), LOCAL.last

    async def request(text):
        LAST.set(text)
        await chain(Step(read)).run(text)

    def worker(text):
        for turn in range(3):
            LOCAL.last = f"{text} {turn}"
            asyncio.run(request(LOCAL.last))

    await asyncio.gather(*(asyncio.to_thread(worker, text) for text in (FIRST, SECOND)))
    assert (len(watch.runs), watch.findings) == (6, [])


async def test_a_thread_local_that_a_worker_thread_keeps(watch):
    def note(text):
        LOCAL.kept = text

    await serve(lambda: chain(Step(lambda _, text, ctx: asyncio.to_thread(note, text))))
    assert watch.paths == {"step.action.globals.LOCAL.kept"}


async def later_note(step, text, go):
    await go.wait()
    step.seen.append(text)


async def later_count(step, text, go):
    await go.wait()
    step.count += 1


@pytest.mark.parametrize(
    ("work", "fresh", "path"),
    [(later_note, False, "step.seen"), (later_note, True, "step.seen"), (later_count, False, "step.count")],
)
async def test_what_a_background_task_writes_after_its_run(watch, work, fresh, path):
    go, started, seen = asyncio.Event(), [], []

    def spawn(step, text, ctx):
        started.append(asyncio.ensure_future(work(step, text, go)))

    flow = chain(Step(spawn, seen=[], count=0))
    for text in (FIRST, SECOND):
        go.clear()
        await (chain(Step(spawn, seen=seen)) if fresh else flow).run(text)
        go.set()
        await started.pop()
    assert [(each.path, each.written.run) for each in watch.findings] == [(path, watch.runs[0].run)]


async def test_a_long_chain_of_helpers_is_followed_to_its_end(watch, tmp_path):
    helpers = "".join(f"def h{a}(text): h{b}(text)\n" for a, b in itertools.pairwise(range(30)))
    namespace = {"__name__": "helpers_of_the_program"}
    source = f"SEEN = []\n{helpers}def h29(text): SEEN.append(text)\ndef act(step, text, ctx): h0(text)"
    exec(compile(source, tmp_path / "helpers.py", "exec"), namespace)
    await serve(lambda: chain(Step(namespace["act"])))
    assert watch.paths == {"step.action.globals.SEEN"}

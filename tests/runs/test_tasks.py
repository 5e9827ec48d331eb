"""Which runs are one task, for every way that a run starts."""

import asyncio
import contextvars
import uuid

import pytest
from agent_framework import (
    Agent,
    AgentSession,
    Executor,
    InMemoryCheckpointStorage,
    WorkflowContext,
    WorkflowExecutor,
    handler,
    response_handler,
    workflow,
)
from agent_framework.orchestrations import ConcurrentBuilder, GroupChatBuilder, HandoffBuilder
from offline import OfflineModel
from opentelemetry import baggage, context
from support.flows import FIRST, SECOND, Step, chain, in_baggage, remembering, serve, writer

import holdover


@pytest.mark.parametrize(
    ("first", "second", "severity"),
    [
        ({}, {}, "warning"),
        ({"conversation": "1"}, {"conversation": "1"}, None),
        ({"conversation": uuid.UUID(int=7)}, {"conversation": str(uuid.UUID(int=7))}, None),
        ({"conversation": "1"}, {"conversation": "2"}, "warning"),
        ({"tenant": "a"}, {"tenant": "a"}, "warning"),
        ({"tenant": "a"}, {}, "warning"),
        ({"tenant": "a"}, {"tenant": "b"}, "critical"),
        ({"tenant": 0}, {"tenant": 1}, "critical"),
        ({"tenant": "a", "conversation": "1"}, {"tenant": "b", "conversation": "1"}, "critical"),
    ],
)
async def test_scopes(watch, first, second, severity):
    flow = remembering()
    for scope, text in ((first, FIRST), (second, SECOND)):
        with holdover.scope(**scope):
            await flow.run(text)
    assert [finding.severity for finding in watch.findings] == ([severity] if severity else [])


async def test_a_stream_keeps_the_scope_it_was_made_in(watch):
    flow = remembering()
    for text in (FIRST, SECOND):
        with holdover.scope(tenant=text):
            stream = flow.run(text, stream=True)
        await stream.get_final_response()
    assert [finding.crossed_tenants for finding in watch.findings] == [True]


async def test_baggage_keys_can_be_chosen(start_watching):
    watch = start_watching('tenant_key = "org"\nplain_scope = true')
    flow = remembering()
    for org in ("acme", "globex"):
        token = context.attach(baggage.set_baggage("org", org))
        await flow.run(FIRST)
        context.detach(token)
    assert [(finding.written.tenant, finding.inherited.tenant) for finding in watch.findings] == [("acme", "globex")]


class Ask(Executor):
    def __init__(self):
        super().__init__(id="ask")
        self.asked = []

    @handler
    async def ask(self, text: str, ctx: WorkflowContext) -> None:
        self.asked.append(text)
        await ctx.request_info(text, bool)

    @response_handler
    async def answered(self, request: str, answer: bool, ctx: WorkflowContext) -> None:
        self.asked.append(answer)


async def test_an_answer_resumes_the_task_that_asked(watch):
    flow = chain(Ask())
    (request,) = (await flow.run(FIRST)).get_request_info_events()
    await flow.run(SECOND)
    await flow.run(responses={request.request_id: True})
    asked, other, resumed = watch.runs
    assert asked.task == resumed.task != other.task
    assert (asked.outcome, resumed.new_task) == ("waiting", False)
    assert watch.paths == {"ask.asked", "workflow.pending_requests"}


async def test_cancelling_a_request_continues_its_task(watch):
    flow = chain(Ask())
    if not hasattr(flow, "cancel_pending_requests"):
        pytest.skip("this release cannot cancel requests")
    (request,) = (await flow.run(FIRST)).get_request_info_events()
    await flow.cancel_pending_requests([request.request_id])
    assert [(run.task, run.outcome) for run in watch.runs] == [
        (watch.runs[0].task, end) for end in ("waiting", "completed")
    ]
    assert watch.findings == []


async def test_a_sub_workflow_that_one_run_uses_twice_is_one_task(watch):
    class Twice(Executor):
        @handler
        async def twice(self, text: str, ctx: WorkflowContext[str]) -> None:
            await ctx.send_message(text)
            await ctx.send_message(text)

    await chain(Twice(id="twice"), WorkflowExecutor(remembering("inner"), id="sub")).run(FIRST)
    *inner, outer = watch.runs
    assert [(run.parent, run.task) for run in inner] == [(outer.run, outer.task)] * 2
    assert watch.findings == []


async def test_a_worker_that_outlives_the_run_that_spawned_it_starts_tasks_of_its_own(watch):
    go, workers = asyncio.Event(), set()

    async def work():
        await go.wait()
        await serve(remembering("inner"))

    await chain(Step(lambda *_: workers.add(asyncio.create_task(work())))).run(FIRST)
    go.set()
    await asyncio.gather(*workers)
    assert [finding.workflow for finding in watch.findings] == ["inner"]


async def test_a_session_is_the_same_after_it_has_been_stored(watch):
    agent = Agent(client=OfflineModel())
    session = agent.create_session()
    await agent.run(FIRST, session=session)
    await agent.run(SECOND, session=AgentSession.from_dict(session.to_dict()), stream=True).get_final_response()
    assert [(run.task, run.outcome) for run in watch.runs] == [(watch.runs[0].task, "completed")] * 2
    assert watch.findings == []


@pytest.mark.parametrize("stream", [False, True])
async def test_as_agent_takes_its_task_from_the_session(watch, stream):
    front = writer(OfflineModel()).as_agent()
    one, other = front.create_session(), front.create_session()
    for session in (one, one, other):
        result = front.run(FIRST, session=session, stream=stream)
        await (result.get_final_response() if stream else result)
    assert [run.start for run in watch.runs] == ["clean", "clean", "carried"]
    assert "test_tasks.py" in watch.runs[0].site


@pytest.mark.filterwarnings("ignore:.*experimental")
async def test_a_functional_workflow(watch):
    drafts = []

    @workflow
    async def draft(text: str) -> int:
        drafts.append(text)
        return len(drafts)

    await serve(draft.build if hasattr(draft, "build") else lambda: draft)
    assert [(run.form, run.outcome) for run in watch.runs] == [("functional", "completed")] * 2
    assert watch.paths == {"draft.closure.drafts"}


def team(**options):
    return [Agent(client=OfflineModel(), name=name, description=name, **options) for name in ("ann", "bob")]


def group_chat():
    return GroupChatBuilder(participants=team(), selection_func=lambda state: "ann", max_rounds=2).build()


def handoff():
    agents = team(require_per_service_call_history_persistence=True)
    return HandoffBuilder(participants=agents).with_start_agent(agents[0]).build()


def concurrent():
    return ConcurrentBuilder(participants=team()).build()


@pytest.mark.parametrize(
    ("build", "path"), [(group_chat, "_round_index"), (handoff, "_full_conversation"), (concurrent, "bob._session")]
)
async def test_orchestrations(watch, build, path):
    await serve(build)
    assert watch.findings == []
    await serve(build())
    assert any(path in found for found in watch.paths)
    assert len({finding.cause_id for finding in watch.findings}) == 1


async def test_a_long_history_that_one_tenant_has_cleared_is_still_a_leak_for_another(watch):
    agent = Agent(client=OfflineModel())
    session = agent.create_session()
    with holdover.scope(tenant="a"):
        for turn in range(20):
            await agent.run(f"{FIRST}, turn {turn}", session=session)
    assert watch.findings == []
    with holdover.scope(tenant="b"):
        await agent.run(SECOND, session=session)
    (leak,) = [finding for finding in watch.findings if finding.kind == "prompt-leak"]
    assert leak.wasted_tokens > 20 * len(FIRST) // 4


@pytest.mark.parametrize(
    ("first", "second", "severity"),
    [
        ({"tenant": "a", "user": "u", "conversation": "1"}, {"tenant": "a", "user": "u", "conversation": "1"}, None),
        (
            {"tenant": "a", "user": "u", "conversation": "1"},
            {"tenant": "a", "user": "v", "conversation": "1"},
            "critical",
        ),
        ({"tenant": "a", "user": "u"}, {"tenant": "b", "user": "u"}, "critical"),
        ({"tenant": "a", "user": "u"}, {"tenant": "a", "user": "u"}, "note"),
        ({"tenant": "a", "user": "u"}, {"tenant": "a"}, "warning"),
        ({"user": "u"}, {"user": "u"}, "note"),
        ({"user": "u"}, {"user": "v"}, "critical"),
    ],
)
@pytest.mark.parametrize("naming", [holdover.scope, in_baggage], ids=["scope", "baggage"])
async def test_users(watch, naming, first, second, severity):
    flow = writer(OfflineModel())
    for names, text in ((first, FIRST), (second, SECOND)):
        with naming(**names):
            await flow.run(text)
    flows = [each.severity for each in watch.findings + watch.notes if each.kind == "prompt-leak"]
    assert flows == [severity] * bool(severity)


@pytest.mark.parametrize(("user", "leaks"), [("u", False), ("v", True)])
async def test_state_that_carries_forward_to_its_user(start_watching, user, leaks):
    watch, flow = start_watching('[workflow.flow]\ncarries_forward = "user"'), remembering()
    for name, text in (("u", FIRST), (user, SECOND)):
        with holdover.scope(tenant="a", user=name):
            await flow.run(text)
    assert bool(watch.findings) == leaks


async def test_the_tenant_under_microsofts_name_in_baggage(watch):
    flow = remembering()
    for tenant, text in (("a", FIRST), ("b", SECOND)):
        token = context.attach(baggage.set_baggage("microsoft.tenant.id", tenant))
        await flow.run(text)
        context.detach(token)
    assert [each.crossed_tenants for each in watch.findings] == [True]


async def test_runs_for_two_users_inside_one_run(watch):
    inner = remembering("inner")

    async def batch(step, text, ctx):
        for user, asked in (("u", FIRST), ("v", SECOND)):
            with holdover.scope(user=user):
                await inner.run(asked)

    with holdover.scope(tenant="a"):
        await chain(Step(batch)).run("Go")
    assert ("inner", "critical") in {(each.workflow, each.severity) for each in watch.findings}


async def restored(model, *, as_agent=False, finished=True, between=lambda: None):
    """A new workflow that has restored the first turn's checkpoint."""
    storage = InMemoryCheckpointStorage()
    await writer(model).run(FIRST, checkpoint_storage=storage)
    saved = sorted(storage._checkpoints.values(), key=lambda checkpoint: checkpoint.timestamp)
    checkpoint = saved[-1 if finished else 0]
    between()
    flow = writer(model).as_agent() if as_agent else writer(model)
    await flow.run(checkpoint_id=checkpoint.checkpoint_id, checkpoint_storage=storage)
    return flow


@pytest.mark.parametrize("as_agent", [False, True])
async def test_the_turn_after_a_restore_goes_on_with_its_task_and_the_one_after_that_does_not(watch, as_agent):
    flow = await restored(model := OfflineModel(), as_agent=as_agent)
    await flow.run("Make it shorter")
    assert FIRST in model.prompts[-1]
    assert watch.findings == []
    await flow.run(SECOND)
    assert "prompt-leak" in watch.kinds


async def test_the_turn_after_restoring_what_another_process_saved(start_watching):
    watches = []
    flow = await restored(OfflineModel(), between=lambda: watches.append(start_watching()))
    await flow.run("Make it shorter")
    assert (len({run.task for run in watches[0].runs}), watches[0].findings) == (1, [])


async def test_a_restore_does_not_let_another_tenant_in(watch):
    with holdover.scope(tenant="a"):
        flow = await restored(OfflineModel())
    with holdover.scope(tenant="b"):
        await flow.run(SECOND)
    assert ("prompt-leak", True) in {(each.kind, each.crossed_tenants) for each in watch.findings}


async def test_a_restore_that_finished_the_work_is_over(watch):
    flow = await restored(OfflineModel(), finished=False)
    await flow.run(SECOND)
    assert "prompt-leak" in watch.kinds


@pytest.mark.parametrize(("names", "times"), [({}, 1), ({"conversation": "1"}, 1), ({"tenant": "a"}, 0)])
async def test_many_runs_that_name_nobody_are_pointed_out_once(watch, caplog, names, times):
    agent = Agent(client=OfflineModel())
    with holdover.scope(**names):
        await agent.run("Hello")
    await serve(agent, *["Hello"] * 210)
    assert caplog.text.count("with holdover.scope(tenant=") == times


async def test_a_scope_that_is_closed_from_another_request_leaves_that_requests_alone(start_watching):
    def abandoned():
        with holdover.scope(tenant="north"):
            yield

    watch, generator = start_watching("plain_scope = true"), abandoned()
    contextvars.Context().run(next, generator)
    with holdover.scope(tenant="south"):
        generator.close()
        await remembering().run(FIRST)
    assert watch.runs[0].tenant == "south"

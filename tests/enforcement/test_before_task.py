"""reset = "before-task": a reused workflow serves each task as a fresh one would."""

import asyncio
import contextlib
import gc

import pytest
from agent_framework import (
    Agent,
    AgentExecutor,
    AgentSession,
    Executor,
    InMemoryCheckpointStorage,
    Message,
    WorkflowBuilder,
    WorkflowContext,
    WorkflowExecutor,
    handler,
    response_handler,
)
from agent_framework.orchestrations import (
    ConcurrentBuilder,
    GroupChatBuilder,
    HandoffBuilder,
    MagenticBuilder,
    SequentialBuilder,
)
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from offline import OfflineModel, StallingManager
from support.flows import FIRST, SECOND, Step, chain, in_baggage, named, remember, remembering, serve, writer

import holdover

CONTRACT = 'workflow.flow = { creation = "shared", carries_forward = "conversation", reset = "before-task" }'


def team(models, **options):
    return [Agent(client=model, name=name, description=name, **options) for name, model in models.items()]


def sequential(models):
    return SequentialBuilder(participants=team(models)).build()


def concurrent(models):
    return ConcurrentBuilder(participants=team(models)).build()


def group_chat(models):
    def in_turn(state):
        return ("ann", "bob")[state.current_round % 2]

    return GroupChatBuilder(participants=team(models), selection_func=in_turn, max_rounds=3).build()


def ended_handoff(models):
    agents = team(models, require_per_service_call_history_persistence=True)
    return (
        HandoffBuilder(participants=agents, termination_condition=lambda said: len(said) > 1)
        .with_start_agent(agents[0])
        .build()
    )


def nested(models):
    return chain(Step(), WorkflowExecutor(sequential(models), id="sub", allow_direct_output=True))


def prompts_sent(build, tasks, *, stores, reuse):
    def model(name):
        def reply(prompt):
            if any(f"{name} fails" in text for text in prompt):
                raise ConnectionError
            return f"{name} has read {len(prompt)} messages"

        return OfflineModel(reply, stores=stores)

    async def main():
        models = {name: model(name) for name in ("ann", "bob")}
        flow = named(build(models))
        for number, (task, stream) in enumerate(tasks):
            with contextlib.suppress(ConnectionError):
                result = (flow if reuse else named(build(models), "fresh")).run(f"task {number}: {task}", stream=stream)
                await (result.get_final_response() if stream else result)
        return {name: each.prompts for name, each in models.items()}

    return asyncio.run(main())


@pytest.mark.parametrize("build", [sequential, concurrent, group_chat, ended_handoff, nested])
@settings(derandomize=True, max_examples=12, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    tasks=st.lists(
        st.tuples(st.sampled_from([FIRST, SECOND, "ann fails", "bob fails"]), st.booleans()), min_size=2, max_size=4
    ),
    stores=st.booleans(),
)
def test_the_model_is_sent_what_fresh_workflows_would_send(start_watching, build, tasks, stores):
    holdover.uninstrument()
    fresh = prompts_sent(build, tasks, stores=stores, reuse=False)
    watch = start_watching(CONTRACT)
    assert prompts_sent(build, tasks, stores=stores, reuse=True) == fresh
    assert [finding for finding in watch.findings if finding.answer != "retention"] == []
    assert [reset.held for reset in watch.resets] == [True] * (len(tasks) - 1)


class Tidy(Step):
    def reset(self):
        self.seen.clear()


class AsyncTidy(Step):
    async def reset(self):
        await asyncio.sleep(0)
        self.seen = []


@pytest.mark.parametrize("kind", [Tidy, AsyncTidy])
@pytest.mark.parametrize("shape", ["reused workflow", "shared executor", "sub-workflow"])
async def test_reset_methods_are_called(start_watching, kind, shape):
    watch, step = start_watching(CONTRACT), kind(remember, seen=[])
    inner = chain(step, name="inner" if shape == "sub-workflow" else "flow")
    flows = {
        "reused workflow": inner,
        "shared executor": lambda: chain(step),
        "sub-workflow": lambda: chain(WorkflowExecutor(inner, id="sub", allow_direct_output=True)),
    }
    await serve(flows[shape])
    assert isinstance(step, holdover.Resettable)
    assert step.seen == [SECOND]
    assert watch.findings == []
    assert [(reset.trigger, reset.held) for reset in watch.resets] == [("before-task", True)]
    assert watch.runs[-1].start == "clean"


class HalfTidy(Step):
    def reset(self):
        self.seen.pop()


class Broken(Step):
    def reset(self):
        raise OSError(FIRST)


@pytest.mark.parametrize("kind", [Step, HalfTidy, Broken])
async def test_what_is_left_is_a_failed_reset(start_watching, caplog, kind):
    watch = start_watching('workflow.flow.reset = "before-task"')
    await serve(chain(kind(lambda step, text, _: step.seen.extend([text, text]), seen=[])))
    assert [(finding.kind, finding.path) for finding in watch.findings] == [("failed-reset", "step.seen")]
    assert [(reset.held, reset.left) for reset in watch.resets] == [(False, ("step.seen",))]
    assert watch.runs[-1].start == "carried"
    assert FIRST not in caplog.text


async def test_workflow_state_and_a_half_filled_join_are_cleared(start_watching):
    class Join(Executor):
        @handler
        async def join(self, parts: list[str], ctx: WorkflowContext[None, list]) -> None:
            await ctx.yield_output([*parts, ctx.get_state("failed")])

    async def fail_first(step, text, ctx):
        await asyncio.sleep(0.01)
        if text == FIRST:
            raise ConnectionError

    watch = start_watching(CONTRACT)
    start = Step(lambda _, text, ctx: ctx.set_state("failed", text) if text == FIRST else None, "start")
    quick, slow, fragile = Step(id="quick"), Step(id="slow"), Step(fail_first, "fragile")
    builder = WorkflowBuilder(start_executor=start, name="flow").add_fan_out_edges(start, [quick, slow])
    flow = builder.add_edge(slow, fragile).add_fan_in_edges([quick, fragile], Join(id="join")).build()
    with pytest.raises(ConnectionError):
        await flow.run(FIRST)
    assert (await flow.run(SECOND)).get_outputs()[-1] == [SECOND, SECOND, None]
    assert watch.findings == []


@pytest.mark.parametrize("how", ["cancelled", "dropped"])
async def test_after_a_run_that_was_given_up(start_watching, how):
    async def slow(step, text, ctx):
        step.seen.append(text)
        await ctx.send_message(text)
        await ctx.yield_output("working")
        await asyncio.sleep(30 if text == FIRST and how == "cancelled" else 0)

    watch, last = start_watching(CONTRACT), Tidy(remember, "last", seen=[])
    flow = chain(Tidy(slow, seen=[]), last)
    if how == "cancelled":
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(flow.run(FIRST), 0.2)
    else:
        async for event in flow.run(FIRST, stream=True):
            if event.type == "output":
                break
    gc.collect()
    assert FIRST not in (await flow.run(SECOND)).get_outputs()
    assert last.seen == [SECOND, SECOND]
    assert watch.findings == []


async def test_a_magentic_workflow_can_be_used_again(start_watching):
    class Restarting(StallingManager):
        async def plan(self, magentic_context):
            self.__init__("worker", replans=0)
            return await super().plan(magentic_context)

    start_watching(CONTRACT)
    model = OfflineModel(lambda prompt: "done")
    worker = Agent(client=model, name="worker", description="works")
    await serve(named(MagenticBuilder(participants=[worker], manager=Restarting("worker", 0)).build()))
    assert model.prompts[0] == model.prompts[1]


async def test_a_seeded_session_starts_from_its_seed_again(start_watching):
    start_watching(CONTRACT)
    model, session = OfflineModel(), AgentSession()
    session.state["in_memory"] = {"messages": [Message("user", ["An example."])]}
    await serve(chain(AgentExecutor(Agent(client=model, name="writer"), session=session)))
    assert model.prompts == [["An example.", FIRST], ["An example.", SECOND]]


async def test_a_continuing_conversation_is_not_reset(start_watching):
    watch, model = start_watching(CONTRACT), OfflineModel()
    flow = writer(model)
    for conversation in "aab":
        with holdover.scope(conversation=conversation):
            await flow.run(FIRST)
    assert list(map(len, model.prompts)) == [1, 3, 1]
    assert (len(watch.resets), watch.findings) == (1, [])


async def test_as_agent_serves_a_new_session_after_a_failure(start_watching):
    start_watching(CONTRACT)
    model = OfflineModel(lambda prompt: 1 / 0 if prompt == [FIRST] else "fine")
    front = writer(model).as_agent()
    with pytest.raises(ZeroDivisionError):
        await front.run(FIRST, session=front.create_session())
    await front.run(SECOND, session=front.create_session())
    assert model.prompts[-1] == [SECOND]


class Ask(Executor):
    def __init__(self):
        super().__init__(id="ask")
        self.draft = None

    def reset(self):
        self.draft = None

    @handler
    async def ask(self, text: str, ctx: WorkflowContext) -> None:
        self.draft = text
        await ctx.request_info(text, bool)

    @response_handler
    async def answered(self, request: str, answer: bool, ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output(self.draft)


@pytest.mark.parametrize("shape", ["one workflow", "shared executor"])
async def test_a_task_that_waits_for_an_answer_is_kept_and_the_newcomer_is_refused(start_watching, shape):
    watch, flow = start_watching(CONTRACT), chain(ask := Ask())
    other = flow if shape == "one workflow" else chain(ask)
    (request,) = (await flow.run(FIRST)).get_request_info_events()
    for _ in range(2):
        with pytest.raises(holdover.LeakError, match="waiting for another task's answer"):
            await other.run(SECOND)
    assert (await flow.run(responses={request.request_id: True})).get_outputs() == [FIRST]
    await other.run(SECOND)
    assert [run.outcome for run in watch.runs] == ["waiting", "blocked", "blocked", "completed", "waiting"]
    assert (ask.draft, [reset.held for reset in watch.resets]) == (SECOND, [True])


async def test_as_agent_refuses_a_newcomer_while_another_session_waits(start_watching):
    class AskAgent(Ask):
        @handler
        async def listen(self, said: list[Message], ctx: WorkflowContext) -> None:
            await self.ask(said[-1].text, ctx)

    start_watching(CONTRACT)
    front = chain(ask := AskAgent()).as_agent()
    await front.run(FIRST, session=front.create_session())
    with pytest.raises(holdover.LeakError, match="waiting"):
        await front.run(SECOND, session=front.create_session())
    assert (ask.draft, front.workflow.status) == (FIRST, "IDLE_WITH_PENDING_REQUESTS")


async def test_a_run_that_starts_during_an_async_reset_waits_for_it(start_watching):
    resetting, go_on, seen = asyncio.Event(), asyncio.Event(), {}

    class Slow(Step):
        async def reset(self):
            resetting.set()
            await go_on.wait()
            self.seen.clear()

    async def note(step, text, ctx):
        step.seen.append(text)
        await go_on.wait()
        await asyncio.sleep(0)
        seen[text] = text in step.seen

    start_watching(CONTRACT)
    shared = Slow(note, seen=[])
    go_on.set()
    await chain(shared).run("the first")
    go_on.clear()
    second = asyncio.ensure_future(chain(shared).run(FIRST))
    await resetting.wait()
    third = asyncio.ensure_future(chain(shared).run(SECOND))
    for _ in range(100):  # as far as it can get
        await asyncio.sleep(0)
    go_on.set()
    await asyncio.gather(second, third)
    assert seen == {"the first": True, FIRST: True, SECOND: True}


@pytest.mark.parametrize(("setting", "sent"), [("", [1, 1]), ("trust_baggage = true\n", [1, 3])])
@pytest.mark.parametrize("first", ["scope", "baggage"])
async def test_baggage_lifts_the_reset_only_if_it_is_trusted(start_watching, setting, sent, first):
    start_watching(setting + CONTRACT)
    flow = writer(model := OfflineModel())
    with holdover.scope(conversation="42") if first == "scope" else in_baggage(conversation="42"):
        await flow.run(FIRST)
    with in_baggage(conversation="42"):
        await flow.run(SECOND)
    assert list(map(len, model.prompts)) == sent


async def test_a_counter_that_live_runs_share_does_not_hold_up_the_reset(start_watching):
    stats, entered, go_on = {"calls": 0}, asyncio.Event(), asyncio.Event()

    async def count(step, text, ctx):
        step.stats["calls"] += 1
        step.seen.append(text)
        if text == "slow":
            entered.set()
            await go_on.wait()

    watch = start_watching(CONTRACT)
    flow = chain(step := Tidy(count, seen=[], stats=stats))
    await flow.run(FIRST)
    slow = asyncio.ensure_future(chain(Tidy(count, seen=[], stats=stats)).run("slow"))
    await entered.wait()
    await flow.run(SECOND)
    go_on.set()
    await slow
    assert (step.seen, watch.findings) == ([SECOND], [])


async def test_state_that_a_live_run_uses_is_not_reset(start_watching):
    watch, shared, seen_later = start_watching(CONTRACT), Tidy(remember, seen=[]), []

    async def wait_then_read(step, text, ctx):
        await asyncio.sleep(0.4)
        await ctx.yield_output(text in shared.seen)

    async def task(text, delay):
        await asyncio.sleep(delay)
        seen_later.append((await chain(shared, Step(wait_then_read, "wait")).run(text)).get_outputs()[1])

    await asyncio.gather(task(FIRST, 0), task(SECOND, 0.1))
    assert seen_later == [True, True]
    assert "step.seen" in watch.paths


async def test_without_the_contract_nothing_is_reset(watch):
    step = Tidy(remember, seen=[])
    await serve(chain(step))
    await serve(remembering())
    assert (step.seen, watch.resets) == ([FIRST, SECOND], [])


async def test_a_late_answer_does_not_make_the_workflow_that_tasks_again(start_watching):
    watch, flow = start_watching(CONTRACT), chain(ask := Ask())
    for conversation, text in (("a", FIRST), ("b", SECOND)):
        with holdover.scope(conversation=conversation):
            (request,) = (await flow.run(text)).get_request_info_events()
            await flow.run(responses={request.request_id: True})
    with holdover.scope(conversation="a"):
        with pytest.raises((ValueError, RuntimeError)):
            await flow.run(responses={request.request_id: True})
        await flow.run("once more")
    assert (ask.draft, len(watch.resets), watch.findings) == ("once more", 2, [])


async def test_another_tasks_state_is_reset_before_a_checkpoint_is_restored(start_watching):
    watch, storage = start_watching(CONTRACT), InMemoryCheckpointStorage()
    flow = chain(Ask(), checkpoint_storage=storage)
    (request,) = (await flow.run(FIRST)).get_request_info_events()
    paused = (await storage.get_latest(workflow_name="flow")).checkpoint_id
    await flow.run(responses={request.request_id: True})
    (other,) = (await flow.run(SECOND)).get_request_info_events()
    await flow.run(responses={other.request_id: True})
    resumed = await flow.run(checkpoint_id=paused, responses={request.request_id: True})
    assert SECOND not in resumed.get_outputs()
    assert watch.findings == []


async def test_a_failed_runs_other_handlers_do_not_write_after_the_reset(start_watching):
    async def fail(step, text, ctx):
        if text == FIRST:
            raise ConnectionError

    async def note_late(step, text, ctx):
        await asyncio.sleep(0.1)
        step.seen.append(text)

    watch, start, slow = start_watching(CONTRACT), Step(id="start"), Tidy(note_late, "slow", seen=[])
    flow = WorkflowBuilder(start_executor=start, name="flow").add_fan_out_edges(start, [Step(fail), slow]).build()
    with pytest.raises(ConnectionError):
        await flow.run(FIRST)
    await flow.run(SECOND)
    assert (slow.seen, watch.findings) == ([SECOND], [])


async def test_a_nested_workflow_is_reset_under_its_own_contract(start_watching):
    watch, inner = start_watching(CONTRACT), chain(Tidy(remember, seen=[]))
    await serve(lambda: chain(WorkflowExecutor(inner, id="sub", allow_direct_output=True), name="outer"))
    assert ([reset.workflow for reset in watch.resets], watch.findings) == (["flow"], [])

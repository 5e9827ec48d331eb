"""A real worker, with durabletask's backend for tests on 127.0.0.1."""

import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from agent_framework import Agent, AgentExecutorResponse, Executor, WorkflowContext, handler, response_handler
from agent_framework_durabletask import DurableAIAgentWorker, DurableWorkflowClient, execute_workflow_activity
from durabletask.client import TaskHubGrpcClient
from durabletask.internal.orchestrator_service_pb2_grpc import add_TaskHubSidecarServiceServicer_to_server
from durabletask.testing import InMemoryOrchestrationBackend
from durabletask.worker import TaskHubGrpcWorker
from offline import OfflineModel
from support.flows import FIRST, SECOND, Step, chain, remember

import holdover

HANDBOOK = ["Pianos travel upright, strapped to the side wall, and are tuned again two weeks after they arrive."]


@pytest.fixture
def orchestrate():
    backend, server, workers = InMemoryOrchestrationBackend(), grpc.server(ThreadPoolExecutor(8)), []
    add_TaskHubSidecarServiceServicer_to_server(backend, server)
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()

    def run(workflow, *texts):
        workers.append(
            worker := DurableAIAgentWorker(TaskHubGrpcWorker(host_address=address), deployment_mode="isolated_v2")
        )
        worker.configure_workflow(workflow)
        worker.start()
        client = DurableWorkflowClient(TaskHubGrpcClient(host_address=address), workflow_name=workflow.name)
        return [client.await_workflow_output(client.start_workflow(text), timeout_seconds=60) for text in texts]

    yield run
    for worker in workers:
        worker.stop()
    backend.stop()
    server.stop(None).wait()


class Fetch(Executor):
    @handler
    async def fetch(self, text: str, ctx: WorkflowContext[str]) -> None:
        ctx.set_state("question", text)
        await ctx.send_message(f"{HANDBOOK[0].upper()}\n{text}")


class Answer(Executor):
    @handler
    async def answer(self, said: AgentExecutorResponse, ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output(f"{ctx.get_state('question')}\n{said.agent_response.text}")


def test_each_orchestration_is_one_task(watch, orchestrate):
    flow = chain(Fetch(id="fetch"), Agent(client=OfflineModel(), name="writer"), Answer(id="answer"))
    assert SECOND in str(orchestrate(flow, FIRST, SECOND)[1])
    assert [run.workflow for run in watch.runs] == ["flow", "agent:writer", "flow"] * 2
    assert (len({run.task for run in watch.runs}), watch.findings) == (2, [])


def test_an_executor_that_remembers(watch, orchestrate):
    orchestrate(chain(Step(remember, seen=[])), FIRST, SECOND)
    assert [(each.kind, each.path) for each in watch.findings] == [("carried-state", "step.seen")]
    assert "ctx.set_state" in watch.findings[0].fix


def activity(executor, tenant, **given):
    with holdover.scope(tenant=tenant):
        return execute_workflow_activity(executor, json.dumps(given | {"host_context": {"instance_id": tenant}}))


def test_blocking_fails_the_activity_before_its_handler(start_watching):
    watch, step = start_watching('[workflow.step]\non_leak = "block"'), Step(remember, seen=[])
    activity(step, "a", message=FIRST)
    with pytest.raises(holdover.LeakError):
        activity(step, "b", message=SECOND)
    assert (step.seen, [each.crossed_tenants for each in watch.findings]) == ([FIRST], [True])


class Approve(Executor):
    last = None

    @handler
    async def ask(self, text: str, ctx: WorkflowContext) -> None:
        await ctx.request_info(text, str)

    @response_handler
    async def answered(self, request: str, answer: str, ctx: WorkflowContext[None, str]) -> None:
        await ctx.yield_output(self.last or "")
        self.last = answer


def test_answers_from_people(watch):
    approve = Approve(id="approve")
    for tenant, text in (("a", FIRST), ("b", SECOND)):
        activity(approve, tenant, message={"original_request": "May I?", "response": text}, is_hitl_response=True)
    assert {(each.kind, each.crossed_tenants) for each in watch.findings} == {
        ("carried-state", True),
        ("output-leak", True),
    }

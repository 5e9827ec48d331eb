"""Small workflows for tests."""

import contextlib
import itertools

from agent_framework import Agent, Executor, WorkflowBuilder, WorkflowContext, handler
from agent_framework.orchestrations import SequentialBuilder
from opentelemetry import baggage, context

FIRST = "Cordelia would like to move the delivery of the piano to the second week of June"
SECOND = "Matthias needs a copy of last year's invoices for the accountant before Friday noon"


class Step(Executor):
    """Calls `action(self, text, ctx)`, plain or async, and passes the text on. Keywords become attributes."""

    def __init__(self, action=None, id="step", **attributes):
        super().__init__(id=id)
        self.action = action
        vars(self).update(attributes)

    @handler
    async def handle(self, text: str, ctx: WorkflowContext[str, str]) -> None:
        result = self.action(self, text, ctx) if self.action else None
        if hasattr(result, "__await__"):
            await result
        await ctx.send_message(text)
        await ctx.yield_output(text)


def remember(step, text, ctx):
    step.seen.append(text)


def chain(*executors, name="flow", **options):
    builder = WorkflowBuilder(start_executor=executors[0], name=name, **options)
    for source, target in itertools.pairwise(executors):
        builder.add_edge(source, target)
    return builder.build()


def remembering(name="flow"):
    return chain(Step(remember, seen=[]), name=name)


def writer(model, name="flow", **options):
    return named(SequentialBuilder(participants=[Agent(client=model, name="writer", **options)]).build(), name)


def named(workflow, name="flow"):
    """The orchestration builders take a name only in later releases."""
    workflow.name = name
    return workflow


async def serve(workflow_for_task, *texts):
    """Runs each text as a task, on the given workflow or on what the given factory returns."""
    for text in texts or (FIRST, SECOND):
        await (workflow_for_task() if callable(workflow_for_task) else workflow_for_task).run(text)


@contextlib.contextmanager
def in_baggage(**names):
    """Names the caller as any client can."""
    keys, sent = {"tenant": "tenant.id", "user": "user.id", "conversation": "gen_ai.conversation.id"}, None
    for name, value in names.items():
        sent = baggage.set_baggage(keys[name], value, sent)
    token = context.attach(sent)
    try:
        yield
    finally:
        context.detach(token)

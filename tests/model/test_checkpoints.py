"""A restore is a boundary: what was written after the checkpoint must not outlast it."""

import pytest
from agent_framework import (
    Executor,
    FileCheckpointStorage,
    InMemoryCheckpointStorage,
    WorkflowBuilder,
    WorkflowContext,
    handler,
)
from support.prompts import FIRST, only


class Keeps(Executor):
    def __init__(self, name):
        super().__init__(id=name)
        self.seen = []

    @handler
    async def keep(self, text: str, ctx: WorkflowContext[str, int]) -> None:
        self.seen.append(text)
        await ctx.send_message(text)
        await ctx.yield_output(len(self.seen))


class Restores(Keeps):
    async def on_checkpoint_save(self):
        return {"seen": list(self.seen)}

    async def on_checkpoint_restore(self, state):
        self.seen = list(state["seen"])


@pytest.fixture(params=["memory", "files"])
def storage(request, tmp_path):
    return InMemoryCheckpointStorage() if request.param == "memory" else FileCheckpointStorage(tmp_path)


def build(kind, storage):
    early, late = kind("early"), kind("late")
    return WorkflowBuilder(start_executor=early, name="pair", checkpoint_storage=storage).add_edge(early, late).build()


async def resume_in_the_middle(workflow, storage):
    middle = next(each for each in await storage.list_checkpoints(workflow_name="pair") if "early" in each.messages)
    return (await workflow.run(checkpoint_id=middle.checkpoint_id)).get_outputs()


async def test_only_what_was_written_after_the_checkpoint_is_carried(watch, storage):
    workflow = build(Keeps, storage)
    await workflow.run(FIRST)

    assert await resume_in_the_middle(workflow, storage) == [2]
    finding = only(watch, "carried-state")
    assert (finding.path, finding.severity) == ("late.seen", "warning")
    assert "on_checkpoint_restore" in finding.fix
    first, resumed = watch.runs
    assert (resumed.task, resumed.carried) == (first.task, ("late.seen",))


@pytest.mark.parametrize(("kind", "new_workflow"), [(Restores, False), (Restores, True), (Keeps, True)])
async def test_either_cure_is_silent(watch, storage, kind, new_workflow):
    workflow = build(kind, storage)
    await workflow.run(FIRST)

    assert await resume_in_the_middle(build(kind, storage) if new_workflow else workflow, storage) == [1]
    assert watch.findings == []


async def test_a_checkpoint_from_before_holdover_started_is_silent(start_watching, storage):
    await build(Restores, storage).run(FIRST)
    watch = start_watching()

    assert await resume_in_the_middle(build(Restores, storage), storage) == [1]
    assert len(watch.runs) == 1
    assert watch.findings == []
